#include "system/elf/executable.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <memory>
#include <optional>

#include "system/descriptor.hpp"

namespace memtide::system {
namespace {

using Obstacle = Executable::Obstacle;

bool gains_privileges(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return false;
    }
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

std::optional<std::string> loader_of(Elf* elf) {
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_INTERP) {
            const Elf_Data* data =
                elf_getdata_rawchunk(elf, static_cast<std::int64_t>(segment.p_offset), segment.p_filesz, ELF_T_BYTE);
            return data == nullptr ? "" : std::string(static_cast<const char*>(data->d_buf), data->d_size);
        }
    }
    return std::nullopt;
}

std::vector<std::string> dynamic_names(Elf* elf, std::int64_t tag) {
    std::vector<std::string> names;
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) {
            continue;
        }
        GElf_Dyn entry;
        for (int index = 0; gelf_getdyn(elf_getdata(section, nullptr), index, &entry) != nullptr; ++index) {
            if (const char* name = entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : nullptr) {
                names.emplace_back(name);
            }
        }
    }
    return names;
}

class ElfFile {
public:
    explicit ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        elf_version(EV_CURRENT);
        elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
    }

    bool is_readable() const { return static_cast<bool>(file_); }
    Elf* get() const { return elf_.get(); }

private:
    Descriptor file_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace

std::optional<std::uint64_t> loaded_length(const std::string& path) {
    const ElfFile elf(path);
    std::optional<std::uint64_t> start;
    std::uint64_t end = 0;
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
        if (segment.p_type == PT_LOAD) {
            start = start.value_or(segment.p_vaddr - segment.p_offset);
            end = std::max(end, segment.p_vaddr + segment.p_memsz);
        }
    }
    return start && end > *start ? std::optional(end - *start) : std::nullopt;
}

bool has_section(const std::string& path, std::string_view name) {
    const ElfFile elf(path);
    std::size_t names = 0;
    elf_getshdrstrndx(elf.get(), &names);
    GElf_Shdr header;
    for (Elf_Scn* section = nullptr; gelf_getshdr(section = elf_nextscn(elf.get(), section), &header) != nullptr;) {
        if (const char* own = elf_strptr(elf.get(), names, header.sh_name); own != nullptr && own == name) {
            return true;
        }
    }
    return false;
}

Executable inspect_executable(const std::string& path) {
    const Obstacle otherwise = gains_privileges(path) ? Obstacle::Privileged : Obstacle::None;
    const ElfFile elf(path);
    GElf_Ehdr header;
    if (gelf_getehdr(elf.get(), &header) == nullptr) {
        // The kernel ignores a script's setuid bit.
        return {elf.is_readable() ? Obstacle::None : otherwise};
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
        return {Obstacle::ForeignArchitecture};
    }
    const auto loader = loader_of(elf.get());
    if (!loader) {
        // The loader itself has none either, but it does have a library name.
        return {dynamic_names(elf.get(), DT_SONAME).empty() ? Obstacle::Static : otherwise};
    }
    if (loader->find("ld-musl") != std::string::npos) {
        return {Obstacle::ForeignLibc};
    }
    return {otherwise, dynamic_names(elf.get(), DT_NEEDED)};
}

}  // namespace memtide::system
