#include "record/symbols/module_symbols.hpp"

#include <elfutils/libdwfl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <span>

#include "record/symbols/debug_info.hpp"
#include "record/symbols/demangle.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {
namespace {

using Session = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

Session begin_session() {
    static const Dwfl_Callbacks callbacks{.find_elf = dwfl_build_id_find_elf,
                                          .find_debuginfo = dwfl_standard_find_debuginfo,
                                          .section_address = dwfl_offline_section_address};
    return {dwfl_begin(&callbacks), dwfl_end};
}

/// The whole pages of large tables of symbols and names, where libelf has mapped them from the file.
std::vector<std::span<char>> mapped_tables(Elf* elf) {
    const auto page = static_cast<std::size_t>(getpagesize());
    std::vector<std::span<char>> tables;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == nullptr || header.sh_size < mib ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM && header.sh_type != SHT_STRTAB)) {
            continue;
        }
        const Elf_Data* data = elf_rawdata(section, nullptr);
        void* start = data != nullptr ? data->d_buf : nullptr;
        std::size_t size = data != nullptr ? data->d_size : 0;
        // Anything else, such as a table that was decompressed, could not be read back.
        if (std::align(page, page, start, size) != nullptr &&
            system::Proc().mapped_path(Pid{getpid()}, reinterpret_cast<std::uintptr_t>(start)).starts_with('/')) {
            tables.emplace_back(static_cast<char*>(start), size / page * page);
        }
    }
    return tables;
}

class ElfSymbols final : public ModuleSymbols {
public:
    ElfSymbols(Session session, Dwfl_Module* module, Depth depth) : session_(std::move(session)) {
        // dwfl_module_addrinfo would search the whole table for each address, and PyTorch's has 200,000 entries.
        for (int index = dwfl_module_getsymtab(module) - 1; index > 0; --index) {
            GElf_Sym symbol;
            GElf_Addr address = 0;
            const char* name = dwfl_module_getsym_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
            if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
                functions_.add(address, address + symbol.st_size, name);
            }
        }
        functions_.sort();
        GElf_Addr bias = 0;
        tables_ = mapped_tables(dwfl_module_getelf(module, &bias));
        // The index has touched every page of the tables, and lookups need few of them.
        ElfSymbols::release_pages();
        if (Dwarf* dwarf = depth == Depth::Lines ? dwfl_module_getdwarf(module, &dwarf_bias_) : nullptr) {
            debug_info_.emplace(dwarf);
        }
    }

    std::vector<Frame> frames_at(std::uint64_t address) override {
        std::vector<Frame> frames = debug_info_ ? debug_info_->frames_at(address - dwarf_bias_) : std::vector<Frame>{};
        frames.resize(std::max<std::size_t>(frames.size(), 1));
        // DWARF has no qualified name for a C++ function that is local to its file; the symbol does.
        const char* const* symbol = functions_.find(address);
        if (symbol != nullptr && (frames.back().function.empty() || std::string_view(*symbol).starts_with("_Z"))) {
            frames.back().function = readable_name(*symbol);
        }
        return frames;
    }

    void release_pages() override {
        for (const std::span<char> table : tables_) {
            madvise(table.data(), table.size(), MADV_DONTNEED);
        }
    }

private:
    Session session_;
    std::vector<std::span<char>> tables_;
    RangeIndex<const char*> functions_;
    Dwarf_Addr dwarf_bias_ = 0;
    std::optional<DebugInfo> debug_info_;
};

}  // namespace

std::string variable_at(const std::string& path, std::uint64_t address) {
    const Session session = begin_session();
    std::error_code ignored;
    Dwfl_Module* module = session && std::filesystem::is_regular_file(path, ignored)
                              ? dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true)
                              : nullptr;
    if (module == nullptr || dwfl_report_end(session.get(), nullptr, nullptr) != 0) {
        return {};
    }
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
    return name != nullptr && offset < symbol.st_size ? readable_name(name) : "";
}

std::unique_ptr<ModuleSymbols> ModuleSymbols::open(const std::string& path, std::string_view build_id, Depth depth) {
    Session session = begin_session();
    if (std::error_code ignored; !session || !std::filesystem::is_regular_file(path, ignored)) {
        return nullptr;
    }
    Dwfl_Module* module = dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, true);
    if (module == nullptr || dwfl_report_end(session.get(), nullptr, nullptr) != 0) {
        return nullptr;
    }
    const unsigned char* bits = nullptr;
    GElf_Addr ignored = 0;
    const int length = std::max(0, dwfl_module_build_id(module, &bits, &ignored));
    if (!build_id.empty() &&
        build_id != std::string_view(reinterpret_cast<const char*>(bits), static_cast<std::size_t>(length))) {
        return nullptr;
    }
    return std::make_unique<ElfSymbols>(std::move(session), module, depth);
}

}  // namespace memtide::record
