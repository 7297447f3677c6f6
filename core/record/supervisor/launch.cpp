#include "record/supervisor/launch.hpp"

// Boost.Process and Asio are slow to compile, and are used in this file alone. With pidfds, Boost 1.81 would fail in
// sandboxes that forbid them.
#define BOOST_PROCESS_V2_DISABLE_PIDFD_OPEN
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

// Boost 1.81 uses std::exchange without including its header.
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/process.hpp>
#include <cstring>

#include "system/descriptor.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

namespace process = boost::process::v2;

std::vector<const char*> pointers_to(std::span<const std::string> strings) {
    std::vector<const char*> pointers;
    for (const std::string& text : strings) {
        pointers.push_back(text.c_str());
    }
    pointers.push_back(nullptr);
    return pointers;
}

/// By default Boost closes every descriptor above 2, which breaks `<(...)`, make's jobserver and MPI.
struct PassThrough {
    const Inheritance& inheritance;
    std::vector<const char*> environment;

    process::error_code on_setup(process::posix::default_launcher& launcher,
                                 const process::filesystem::path& /*program*/, const char* const*& /*arguments*/) {
        launcher.env = environment.data();
        launcher.fd_whitelist.insert(launcher.fd_whitelist.end(), inheritance.descriptors.begin(),
                                     inheritance.descriptors.end());
        return {};
    }

    process::error_code on_exec_setup(process::posix::default_launcher& /*launcher*/,
                                      const process::filesystem::path& /*program*/,
                                      const char* const*& /*arguments*/) const {
        for (const auto& [number, replacement] : inheritance.redirections) {
            dup2(replacement, number);
        }
        std::signal(SIGCHLD, inheritance.ignores_children ? SIG_IGN : SIG_DFL);
        sigprocmask(SIG_SETMASK, &inheritance.blocked_signals, nullptr);
        return {};
    }

    /// Boost would call exit(), and so run this process's clean-up a second time.
    [[noreturn]] static void on_exec_error(process::posix::default_launcher& /*launcher*/,
                                           const process::filesystem::path& /*program*/,
                                           const char* const*& /*arguments*/, const process::error_code& /*failure*/) {
        _exit(127);
    }
};

/// 0 if the file can be executed, or else the reason as an errno.
int obstacle_to_running(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return errno;
    }
    return S_ISDIR(status.st_mode) ? EISDIR : access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

bool is_text(const std::string& path) {
    return system::read_text(path, 128).value_or("").find('\0') == std::string::npos;
}

std::string explain(const std::string& program, int error_number) {
    if (error_number == ENOENT && program.find('/') == std::string::npos) {
        return access(program.c_str(), F_OK) == 0 ? "it is not on PATH: put its interpreter, or ./, in front"
                                                  : "command not found: check its spelling and PATH";
    }
    if (error_number == ENOENT && obstacle_to_running(program) == 0) {
        return "its interpreter does not exist: check its first line";
    }
    if (error_number == EACCES) {
        return "permission denied: make it executable, or put its interpreter in front";
    }
    return std::strerror(error_number);
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int error_number)
    : Error(fmt::format("cannot run {}: {}", program, explain(program, error_number))),
      exit_code(error_number == ENOENT ? 127 : 126) {}

Inheritance Inheritance::current() {
    Inheritance inheritance{.descriptors = system::open_descriptors()};
    sigprocmask(SIG_SETMASK, nullptr, &inheritance.blocked_signals);
    struct sigaction action{};
    inheritance.ignores_children = sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
    return inheritance;
}

std::string find_program(const std::string& name) {
    if (name.find('/') != std::string::npos) {
        const int obstacle = obstacle_to_running(name);
        return obstacle == 0 ? name : throw LaunchError(name, obstacle);
    }
    const char* variable = std::getenv("PATH");
    const std::string folders = variable != nullptr ? variable : "/bin:/usr/bin";
    int obstacle = ENOENT;
    for (std::size_t start = 0; start <= folders.size();) {
        const std::size_t end = std::min(folders.find(':', start), folders.size());
        // An empty entry means the current folder.
        std::string path = (end == start ? "." : folders.substr(start, end - start)) + "/" + name;
        const int found = obstacle_to_running(path);
        if (found == 0) {
            return path;
        }
        obstacle = found == EACCES && access(path.c_str(), F_OK) == 0 ? found : obstacle;
        start = end + 1;
    }
    throw LaunchError(name, obstacle);
}

Pid launch(const std::string& program, std::span<const std::string> arguments, std::span<const std::string> environment,
           const Inheritance& inheritance) {
    boost::asio::io_context context;
    process::error_code failure;
    std::vector<const char*> argument_pointers = pointers_to(arguments);
    process::posix::default_launcher launcher;
    auto job = launcher(context.get_executor(), failure, program, argument_pointers.data(),
                        PassThrough{inheritance, pointers_to(environment)});
    if (failure.value() == ENOEXEC && program != "/bin/sh" && is_text(program)) {
        // A script without a #! line, which shells and execvp run too.
        std::vector<std::string> through_shell{"sh", program};
        through_shell.insert(through_shell.end(), arguments.begin() + 1, arguments.end());
        return launch("/bin/sh", through_shell, environment, inheritance);
    }
    if (failure) {
        throw LaunchError(program, failure.value());
    }
    // The destructor would kill it.
    job.detach();
    return Pid{launcher.pid};
}

}  // namespace memtide::record
