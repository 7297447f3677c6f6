#include "system/title.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "system/proc/kernel_text.hpp"

namespace memtide::system {

void set_process_title(const char* title) {
    prctl(PR_SET_NAME, title);
    // The arguments lie one after the other in memory, starting with the program's name.
    const std::string arguments = read_text("/proc/self/cmdline").value_or("");
    if (!arguments.empty() && std::string_view(arguments).substr(0, arguments.find('\0')) == program_invocation_name) {
        std::fill_n(program_invocation_name, arguments.size(), '\0');
        std::string_view(title).copy(program_invocation_name, arguments.size() - 1);
    }
}

}  // namespace memtide::system
