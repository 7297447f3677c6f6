#include "probe/unwind/loader_list.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <thread>

#include "probe/bits.hpp"
#include "support/temporary_folder.hpp"

// This machine's glibc has _dl_find_object, so Module::containing gives the answers to compare with.

namespace memtide::probe {
namespace {

class Library {
public:
    explicit Library(const std::filesystem::path& path) : handle_(dlopen(path.c_str(), RTLD_NOW), dlclose) {}

    std::uintptr_t code() const { return address_of(dlsym(handle_.get(), "keep")); }
    /// It lies beyond the dynamic section.
    std::uintptr_t data() const { return address_of(dlsym(handle_.get(), "kept")); }

private:
    std::unique_ptr<void, int (*)(void*)> handle_;
};

bool is_found_rightly(std::uintptr_t address) {
    const Module ours = search_loader_list(address);
    const Module reference = Module::containing(address);
    return ours && ours.map == reference.map && ours.eh_frame_header == reference.eh_frame_header &&
           ours.start == reference.start && ours.contains(address) && ours.key() == reference.key();
}

class LoaderList : public testing::Test {
protected:
    /// The loader takes each copy for another library.
    std::filesystem::path copy_of(const char* library) {
        std::filesystem::path copy = folder_ / (std::to_string(++copies_) + ".so");
        std::filesystem::copy_file(library, copy);
        return copy;
    }

private:
    test::TemporaryFolder folder_;
    int copies_ = 0;
};

TEST_F(LoaderList, FindsWhatTheProcessStartedWith) {
    for (const link_map* map = &first_module(); map != nullptr; map = map->l_next) {
        EXPECT_TRUE(is_found_rightly(address_of(map->l_ld))) << map->l_name;
    }
}

TEST_F(LoaderList, FindsMoreLibrariesThanItRemembers) {
    std::vector<Library> libraries;
    while (libraries.size() < 300) {
        libraries.emplace_back(copy_of(SECOND_LIBRARY));
    }
    for (int round = 0; round < 2; ++round) {
        for (const Library& library : libraries) {
            ASSERT_TRUE(is_found_rightly(library.data()));
            ASSERT_TRUE(is_found_rightly(library.code()));
        }
    }
}

TEST_F(LoaderList, FindsNothingOutsideModulesAndLeavesErrnoAlone) {
    const Library library(FIRST_LIBRARY);
    const auto on_heap = std::make_unique<int>();
    for (const std::uintptr_t address :
         {std::uintptr_t{0}, address_of(on_heap.get()), address_of(&library), UINTPTR_MAX}) {
        errno = EDOM;
        EXPECT_FALSE(search_loader_list(address));
        EXPECT_EQ(errno, EDOM);
    }
}

TEST_F(LoaderList, ForgetsALibraryThatAnotherHasReplaced) {
    // What is allocated in between keeps the loader from putting the new entry where the old one was.
    std::vector<std::string> ballast;
    for (std::size_t round = 0; round < 200; ++round) {
        const Library library(round % 3 == 0 ? FIRST_LIBRARY : SECOND_LIBRARY);
        ASSERT_TRUE(is_found_rightly(library.code())) << round;
        ballast.emplace_back(1000 + 8 * round, ' ');
    }
    std::uintptr_t gone = 0;
    {
        const Library library(FIRST_LIBRARY);
        gone = library.code();
        ASSERT_TRUE(is_found_rightly(gone));
    }
    EXPECT_FALSE(search_loader_list(gone));
}

TEST_F(LoaderList, IsNeverWrongWhileOtherThreadsLoadAndUnload) {
    constexpr int rounds = 1500;
    std::atomic<int> found{0};
    std::atomic<int> wrong{0};
    std::vector<std::jthread> threads;
    for (const char* original : {FIRST_LIBRARY, SECOND_LIBRARY, FIRST_LIBRARY, SECOND_LIBRARY}) {
        threads.emplace_back([&, path = copy_of(original)] {
            for (int round = 0; round < rounds; ++round) {
                const Library library(path);
                const std::uintptr_t code = library.code();
                // An address that is in no module makes it walk the whole list.
                wrong += search_loader_list(address_of(&library) - round) ? 1 : 0;
                if (const Module module = search_loader_list(code)) {
                    ++(module.map->l_name == path ? found : wrong);
                }
            }
        });
    }
    threads.clear();
    EXPECT_EQ(wrong, 0);
    // It may give up, if the list changes under each of its walks.
    EXPECT_GT(found, 4 * rounds / 2);
}

TEST_F(LoaderList, WorksInAForkedChildAndUnderTheLoadersLock) {
    const Library library(FIRST_LIBRARY);
    std::uintptr_t code = library.code();
    const auto search_in_another_thread = [](dl_phdr_info*, std::size_t, void* address) {
        bool found = false;
        std::thread([&] { found = is_found_rightly(*static_cast<std::uintptr_t*>(address)); }).join();
        return found ? 1 : -1;
    };
    EXPECT_EQ(dl_iterate_phdr(search_in_another_thread, &code), 1);
    EXPECT_EXIT(_exit(is_found_rightly(Library(SECOND_LIBRARY).code()) ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace memtide::probe
