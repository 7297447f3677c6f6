#include <gmock/gmock.h>

#include "record/symbols/demangle.hpp"
#include "record/symbols/source_files.hpp"
#include "support/temporary_folder.hpp"
#include "system/origin_classifier.hpp"

namespace memtide::record {
namespace {

using testing::ElementsAre;

TEST(ReadableName, DropsWhatAReaderWouldNotSay) {
    EXPECT_EQ(readable_name("_ZN3c109alloc_cpuEm"), "c10::alloc_cpu");
    EXPECT_EQ(readable_name("_ZN3c109alloc_cpuEm.cold"), "c10::alloc_cpu");
    EXPECT_EQ(readable_name("_Znwm@@GLIBCXX_3.4"), "operator new");
    EXPECT_EQ(readable_name("parse.isra.0"), "parse");
    EXPECT_EQ(readable_name("_ZN4leak4keep17h0123456789abcdefE"), "leak::keep");
    EXPECT_EQ(readable_name("_RNvCs1234_4leak4keep"), "leak::keep");
    EXPECT_EQ(readable_name("_ZNSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE9push_backEOS5_"),
              "std::vector<…>::push_back");
    EXPECT_EQ(readable_name("_Znonsense"), "_Znonsense");
}

TEST(Origin, PythonFilesAreJudgedByTheirFolder) {
    system::OriginClassifier classifier;
    const auto origin = [&](const std::string& file) {
        return classifier.classify({.file = file, .language = Language::Python});
    };
    for (const char* own :
         {"/home/me/train.py", "/usr/src/app/main.py", "/tmp/ipykernel_7/123.py", "<stdin>", "lib/model.py"}) {
        EXPECT_EQ(origin(own), Origin::User) << own;
    }
    for (const char* other :
         {"/home/me/.venv/lib/python3.12/site-packages/torch/nn/module.py", "/usr/lib/python3/dist-packages/a.py",
          "/opt/python/lib/python3.9/json/decoder.py", "<frozen importlib._bootstrap>"}) {
        EXPECT_EQ(origin(other), Origin::Installed) << other;
    }
    EXPECT_EQ(origin("/usr/lib/memtide/demo/image_service.py"), Origin::User);
    EXPECT_EQ(origin("<string>"), Origin::Generated);

    const test::TemporaryFolder environment;
    environment.write("bin/python", "");
    EXPECT_EQ(origin(environment / "bin/pytest"), Origin::Installed);
}

TEST(Origin, NativeFramesAreJudgedByFileLibraryAndName) {
    const test::TemporaryFolder folder;
    folder.write("env/conda-meta/history", "");
    const std::string own_source = folder.write("extension.c", "");
    const std::string conda_library = folder / "env/lib/libfoo.so";
    system::OriginClassifier classifier;
    EXPECT_EQ(classifier.classify({"keep", "/src/a.cpp", 3, "/src/build/app"}), Origin::User);
    EXPECT_EQ(classifier.classify({"keep", "", 0, "/src/build/app"}), Origin::User);
    EXPECT_EQ(classifier.classify({"push_back", "/usr/include/c++/12/bits/stl_vector.h", 3, "/src/build/app"}),
              Origin::Installed);
    EXPECT_EQ(classifier.classify({"std::vector<…>::push_back", "", 0, "/src/build/app"}), Origin::Installed);
    EXPECT_EQ(classifier.classify({"operator new", "", 0, "/lib/libstdc++.so.6"}), Origin::Allocator);
    EXPECT_EQ(classifier.classify({"foo", "/gone/work/foo.c", 3, conda_library}), Origin::Installed);
    EXPECT_EQ(classifier.classify({"foo", own_source, 3, conda_library}), Origin::User);
}

TEST(SourceFiles, ReadsFilesAsEditorsSaveThem) {
    const test::TemporaryFolder folder;
    SourceFiles sources(true);
    int count = 0;
    for (const char* content : {"a\n\ncafé\n",
                                "\xEF\xBB\xBF"
                                "a\r\n\r\ncafé",
                                "a\r\rcafé\r", "a\n\ncaf\xE9\n"}) {
        EXPECT_THAT(sources.lines(folder.write(std::to_string(++count), content), -5, 9, Time::max()).lines,
                    ElementsAre(SourceLine{1, "a"}, SourceLine{2, ""}, SourceLine{3, "café"}))
            << count;
    }
    EXPECT_THAT(sources.lines(folder / "missing", 1, 9, Time::max()).lines, ElementsAre());
    EXPECT_THAT(sources.lines("/dev/zero", 1, 9, Time::max()).lines, ElementsAre());
}

}  // namespace
}  // namespace memtide::record
