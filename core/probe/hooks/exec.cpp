#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "probe/bits.hpp"
#include "probe/environment.hpp"
#include "probe/next_definition.hpp"
#include "probe/system_calls.hpp"
#include "probe/thread_state.hpp"

// These hand the library on to each program that the job runs. They may be called in the child of a vfork, so their
// memory is the stack's. Wherever there is a doubt, the call goes through as it is and the program gets no stacks.

using namespace memtide::probe;

namespace {

/// The job's stack may be small.
constexpr std::size_t most_room = 48U << 10U;

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Words, Words);

constinit NextFunction<int(const char*, Words, Words)> next_execve{"execve"};
constinit NextFunction<int(const char*, Words, Words)> next_execvpe{"execvpe"};
constinit NextFunction<int(int, Words, Words)> next_fexecve{"fexecve"};
constinit NextFunction<int(int, const char*, Words, Words, int)> next_execveat{"execveat"};
constinit NextFunction<Spawn> next_posix_spawn{"posix_spawn"};
constinit NextFunction<Spawn> next_posix_spawnp{"posix_spawnp"};
constinit NextFunction<int(const char*)> next_system{"system"};
constinit NextFunction<FILE*(const char*, const char*)> next_popen{"popen"};

/// The loader of such a program would complain about the library.
bool is_32_bit(const char* path) {
    const ProbeScope scope;
    unsigned char start[EI_NIDENT]{};
    if (const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        file >= 0) {
        system_call(SYS_pread64, file, start, sizeof start, 0);
        system_call(SYS_close, file);
    }
    return std::memcmp(start, ELFMAG, SELFMAG) == 0 && start[EI_CLASS] == ELFCLASS32;
}

[[gnu::noinline]] bool is_32_bit_on_path(const char* name) {
    const ProbeScope scope;
    if (name == nullptr || std::strchr(name, '/') != nullptr) {
        return is_32_bit(name);
    }
    char path[1024];
    const std::size_t name_size = std::strlen(name) + 1;
    for (const char* folders = find_variable(environ, "PATH"); folders != nullptr && *folders != '\0';) {
        const std::size_t length = std::strcspn(folders, ":");
        if (length + 1 + name_size <= sizeof path) {
            std::memcpy(path, folders, length);
            path[length] = '/';
            std::memcpy(path + length + 1, name, name_size);
            if (system_call(SYS_access, path, X_OK) == 0) {
                return is_32_bit(path);
            }
        }
        folders += length + (folders[length] == ':' ? 1 : 0);
    }
    return false;
}

/// `start` gets the environment to use.
template <class Start>
int start_program(Words environment, bool (*is_foreign)(const char*), const char* program, Start start) {
    const bool passes_on = passes_library_on(environment) && (program == nullptr || !is_foreign(program));
    const std::size_t size = passes_on ? size_with_library(environment) : 0;
    return start(size > 0 && size <= most_room ? with_library(environment, alloca(size)) : environment);
}

/// libc starts the shell from its own `environ`, which other threads may be using. So that shell is told to run
/// another.
template <class Start>
auto start_shell(const char* command, Start start) {
    const std::size_t size =
        command != nullptr && passes_library_on(environ) ? command_with_library(command, nullptr) : 0;
    if (size == 0 || size > most_room) {
        return start(command);
    }
    auto* longer = static_cast<char*>(alloca(size));
    command_with_library(command, longer);
    return start(longer);
}

int run_file(const char* path, Words arguments, Words environment) {
    return start_program(environment, is_32_bit, path,
                         [&](Words whole) { return next_execve.get()(path, arguments, whole); });
}

int run_from_path(const char* name, Words arguments, Words environment) {
    return start_program(environment, is_32_bit_on_path, name,
                         [&](Words whole) { return next_execvpe.get()(name, arguments, whole); });
}

/// For the forms that list their arguments. After the null, `has_environment` says that one follows.
int run_list(decltype(run_file) run, const char* program, const char* first, va_list rest, bool has_environment) {
    va_list counted;
    va_copy(counted, rest);
    std::size_t count = 1;
    for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) {
        ++count;
    }
    va_end(counted);
    auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
    arguments[0] = const_cast<char*>(first);
    for (std::size_t index = 1; index < count; ++index) {
        arguments[index] = va_arg(rest, char*);
    }
    return run(program, arguments, has_environment ? va_arg(rest, Words) : environ);
}

}  // namespace

MEMTIDE_HOOK int execve(const char* path, Words arguments, Words environment) noexcept {
    return run_file(path, arguments, environment);
}

MEMTIDE_HOOK int execv(const char* path, Words arguments) noexcept {
    return run_file(path, arguments, environ);
}

MEMTIDE_HOOK int execvpe(const char* name, Words arguments, Words environment) noexcept {
    return run_from_path(name, arguments, environment);
}

MEMTIDE_HOOK int execvp(const char* name, Words arguments) noexcept {
    return run_from_path(name, arguments, environ);
}

MEMTIDE_HOOK int execl(const char* path, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = run_list(run_file, path, first, rest, false);
    va_end(rest);
    return result;
}

MEMTIDE_HOOK int execle(const char* path, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = run_list(run_file, path, first, rest, true);
    va_end(rest);
    return result;
}

MEMTIDE_HOOK int execlp(const char* name, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = run_list(run_from_path, name, first, rest, false);
    va_end(rest);
    return result;
}

MEMTIDE_HOOK int fexecve(int file, Words arguments, Words environment) noexcept {
    return start_program(environment, nullptr, nullptr,
                         [&](Words whole) { return next_fexecve.get()(file, arguments, whole); });
}

MEMTIDE_HOOK int execveat(int folder, const char* path, Words arguments, Words environment, int flags) noexcept {
    return start_program(environment, nullptr, nullptr, [&](Words whole) {
        // glibc has it from 2.34.
        auto* next = next_execveat.get();
        const auto word = [](const void* pointer) { return static_cast<long>(address_of(pointer)); };
        return next != nullptr ? next(folder, path, arguments, whole, flags)
                               : static_cast<int>(raw_system_call(SYS_execveat, folder, word(path), word(arguments),
                                                                  word(whole), flags, 0));
    });
}

MEMTIDE_HOOK int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, Words arguments, Words environment) {
    return start_program(environment, is_32_bit, path, [&](Words whole) {
        return next_posix_spawn.get()(child, path, actions, attributes, arguments, whole);
    });
}

MEMTIDE_HOOK int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                              const posix_spawnattr_t* attributes, Words arguments, Words environment) {
    return start_program(environment, is_32_bit_on_path, name, [&](Words whole) {
        return next_posix_spawnp.get()(child, name, actions, attributes, arguments, whole);
    });
}

MEMTIDE_HOOK int system(const char* command) {
    return start_shell(command, [](const char* whole) { return next_system.get()(whole); });
}

MEMTIDE_HOOK FILE* popen(const char* command, const char* mode) {
    return start_shell(command, [&](const char* whole) { return next_popen.get()(whole, mode); });
}
