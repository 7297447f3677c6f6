#include "probe/environment.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <span>

#include "probe/bits.hpp"
#include "probe/hooks/filters.hpp"
#include "probe/next_definition.hpp"
#include "probe/system_calls.hpp"
#include "probe/thread_state.hpp"
#include "wire/rendezvous.hpp"

extern "C" [[gnu::weak]] const char* Py_GetVersion();

namespace memtide::probe {
namespace {

/// The kernel's limit on one variable. The pages of these buffers are touched only as far as they are used.
constexpr std::size_t longest_variable = 128U << 10U;

char library_path[PATH_MAX];

/// Its value is memtide's part, and then a colon and the job's own value if it has one.
struct SharedVariable {
    const char* name;
    const char* own_part;
};
constexpr SharedVariable shared_variables[] = {{"LD_PRELOAD", library_path}, {"ASAN_OPTIONS", wire::sanitizer_option}};
char restored_entries[std::size(shared_variables)][longest_variable];
char python_path[longest_variable + PATH_MAX];

constinit NextFunction<char*(const char*)> next_getenv{"getenv"};
const char* libc_path = nullptr;
struct stat libc_at_start;

/// Measures text if it has no room, and otherwise writes it.
class TextWriter {
public:
    explicit TextWriter(char* room) : room_(room) {}

    TextWriter& add(const char* text, std::size_t length) {
        if (room_ != nullptr) {
            std::memcpy(room_ + size_, text, length);
        }
        size_ += length;
        return *this;
    }
    TextWriter& add(const char* text) { return add(text, std::strlen(text)); }
    /// For within a shell's single quotes.
    TextWriter& add_escaped(const char* text) {
        for (; *text != '\0'; ++text) {
            *text == '\'' ? add(R"('\'')") : add(text, 1);
        }
        return *this;
    }
    /// Returns the size, with the final zero.
    std::size_t finish() { return add("", 1).size_; }

private:
    char* room_;
    std::size_t size_ = 0;
};

bool is_entry_of(const char* entry, const char* name) {
    return starts_with(entry, name) && entry[std::strlen(name)] == '=';
}

std::span<char* const> entries_of(char* const* environment) {
    std::size_t count = 0;
    while (environment != nullptr && environment[count] != nullptr) {
        ++count;
    }
    return {environment, count};
}

/// What follows memtide's part, or null if the variable does not start with that.
const char* after_own_part(char* const* environment, const SharedVariable& variable) {
    const char* value = find_variable(environment, variable.name);
    const char* rest =
        value != nullptr && starts_with(value, variable.own_part) ? value + std::strlen(variable.own_part) : nullptr;
    return rest != nullptr && (*rest == '\0' || *rest == ':') ? rest : nullptr;
}

/// Only pointers change, so /proc/PID/environ stays as it is. A sanitizer reads its options from there.
void hide_own_parts(char** environment) {
    if (!std::ranges::all_of(shared_variables, [&](const auto& each) { return after_own_part(environment, each); })) {
        return;
    }
    for (std::size_t index = 0; index < std::size(shared_variables); ++index) {
        const SharedVariable& variable = shared_variables[index];
        const char* rest = after_own_part(environment, variable);
        char** const end = environment + entries_of(environment).size();
        char** entry =
            std::find_if(environment, end, [&](const char* each) { return is_entry_of(each, variable.name); });
        if (*rest == ':') {
            TextWriter(*entry = restored_entries[index]).add(variable.name).add("=").add(rest + 1).finish();
        } else {
            std::copy(entry + 1, end + 1, entry);
        }
    }
}

bool note_library_path(char* const* environment) {
    const char* preload = find_variable(environment, "LD_PRELOAD");
    const std::size_t length = preload != nullptr ? std::strcspn(preload, ": ") : 0;
    if (length == 0 || length >= sizeof library_path) {
        return false;
    }
    std::memcpy(library_path, preload, length);
    const char* slash = std::strrchr(library_path, '/');
    if (slash == nullptr || !starts_with(slash + 1, wire::library_stem)) {
        *library_path = '\0';
    }
    return *library_path != '\0';
}

/// Go starts programs by raw system calls, so they get the library only if the variables stay.
bool bypasses_exec_hooks() {
    const link_map* program = own_module();
    while (program != nullptr && program->l_prev != nullptr) {
        program = program->l_prev;
    }
    return program != nullptr && find_symbol(*program, "_cgo_topofstack");
}

/// In another root the library may be missing, or need a newer glibc. Either way the loader would complain.
bool can_load_library() {
    const ProbeScope scope;
    struct stat libc{};
    // Under so tight a `ulimit -v`, the probe's tables alone would take room that the program needs.
    rlimit address_space{};
    return system_call(SYS_getrlimit, RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur >= 64U << 20U &&
           system_call(SYS_access, library_path, R_OK) == 0 &&
           (libc_path == nullptr || (system_call(SYS_stat, libc_path, &libc) == 0 &&
                                     libc.st_dev == libc_at_start.st_dev && libc.st_ino == libc_at_start.st_ino));
}

TextWriter& add_value(TextWriter& writer, char* const* environment, const SharedVariable& variable, bool escaped) {
    const char* value = find_variable(environment, variable.name);
    for (const char* part : {variable.own_part, value != nullptr ? ":" : "", value != nullptr ? value : ""}) {
        escaped ? writer.add_escaped(part) : writer.add(part);
    }
    return writer;
}

std::size_t write_entry(char* room, char* const* environment, const SharedVariable& variable) {
    TextWriter writer(room);
    return add_value(writer.add(variable.name).add("="), environment, variable, false).finish();
}

std::size_t size_of_pointers(char* const* environment) {
    return (entries_of(environment).size() + std::size(shared_variables) + 1) * sizeof(char*);
}

bool is_in_python(const void* code) {
    const Module module = has_glibc() ? Module::containing(address_of(code)) : Module{};
    return module ? static_cast<bool>(find_symbol(*module.map, "Py_GetVersion")) : &Py_GetVersion != nullptr;
}

/// The module goes last, so that it hides nothing of the job's own.
[[gnu::noinline]] char* with_python_module(char* path, const void* caller) {
    const ProbeScope scope;
    if (!is_in_python(caller) || (path != nullptr && std::strlen(path) >= longest_variable)) {
        return path;
    }
    TextWriter writer(python_path);
    if (path != nullptr && *path != '\0') {
        writer.add(path).add(":");
    }
    writer.add(library_path, static_cast<std::size_t>(std::strrchr(library_path, '/') - library_path))
        .add("/python")
        .finish();
    return python_path;
}

}  // namespace

const char* find_variable(char* const* environment, const char* name) {
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        if (is_entry_of(*environment, name)) {
            return *environment + std::strlen(name) + 1;
        }
    }
    return nullptr;
}

bool adopt_environment(char** environment) {
    next_getenv.get();
    prepare_filter_hooks();
    // musl passes nothing to a constructor. An earlier library's setenv has made a second array.
    environment = has_glibc() ? environment : environ;
    if (find_variable(environment, wire::marks_variable) != nullptr && note_library_path(environment) &&
        !bypasses_exec_hooks()) {
        if (environ != environment) {
            hide_own_parts(environ);
        }
        hide_own_parts(environment);
    }
    set_filters_at_start(static_cast<long>(leading_digits(find_variable(environment, wire::filters_variable))));
    look_for_filters();
    if (const link_map* libc = definition_behind_probe("gnu_get_libc_version").module;
        libc != nullptr && system_call(SYS_stat, libc->l_name, &libc_at_start) == 0) {
        libc_path = libc->l_name;
    }
    return !is_filtered();
}

bool passes_library_on(char* const* environment) {
    const char* preload = find_variable(environment, "LD_PRELOAD");
    // A job that clears the environment gets a clear one. Under another memtide, the inner recording gets the stacks.
    return *library_path != '\0' && find_variable(environment, wire::marks_variable) != nullptr &&
           (preload == nullptr || std::strstr(preload, wire::library_stem) == nullptr) && can_load_library();
}

std::size_t size_with_library(char* const* environment) {
    std::size_t size = size_of_pointers(environment);
    for (const SharedVariable& variable : shared_variables) {
        size += write_entry(nullptr, environment, variable);
    }
    return size;
}

char** with_library(char* const* environment, void* room) {
    auto** const entries = static_cast<char**>(room);
    const std::span own = entries_of(environment);
    char** end = std::ranges::copy(own, entries).out;
    char* text = static_cast<char*>(room) + size_of_pointers(environment);
    for (const SharedVariable& variable : shared_variables) {
        char** entry = std::find_if(entries, end, [&](const char* each) { return is_entry_of(each, variable.name); });
        end += entry == end ? 1 : 0;
        *entry = text;
        text += write_entry(text, environment, variable);
    }
    *end = nullptr;
    return entries;
}

std::size_t command_with_library(const char* command, char* room) {
    TextWriter writer(room);
    writer.add("export");
    for (const SharedVariable& variable : shared_variables) {
        add_value(writer.add(" ").add(variable.name).add("='"), environ, variable, true).add("'");
    }
    return writer.add("; exec /bin/sh -c -- '").add_escaped(command).add("' sh").finish();
}

MEMTIDE_HOOK char* getenv(const char* name) noexcept {
    auto* next = next_getenv.if_known();
    char* value = next != nullptr ? next(name) : const_cast<char*>(find_variable(environ, name));
    return *library_path != '\0' && std::strcmp(name, "PYTHONPATH") == 0
               ? with_python_module(value, __builtin_return_address(0))
               : value;
}

}  // namespace memtide::probe
