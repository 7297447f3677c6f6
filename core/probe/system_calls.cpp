#include "probe/system_calls.hpp"

#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <initializer_list>

#include "probe/bits.hpp"

namespace memtide::probe {
namespace {

constinit std::atomic<int> added_filters{0};
constinit std::atomic<int> calls_under_way{0};
long filters_at_start = 0;

}  // namespace

long raw_system_call(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    constexpr unsigned long largest_error = 4095;
    register long r10 asm("r10") = fourth;
    register long r8 asm("r8") = fifth;
    register long r9 asm("r9") = sixth;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    if (static_cast<unsigned long>(number) < -largest_error) {
        return number;
    }
    errno = static_cast<int>(-number);
    return -1;
}

long guarded_system_call(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    // Either this sees the filter, or expect_filter() sees this call.
    calls_under_way.fetch_add(1);
    const bool refused = added_filters.load() != 0;
    const long result = refused ? -1 : raw_system_call(number, first, second, third, fourth, fifth, sixth);
    calls_under_way.fetch_sub(1);
    errno = refused ? EPERM : errno;
    return result;
}

bool is_filtered() {
    return added_filters.load(std::memory_order_relaxed) != 0;
}

void expect_filter() {
    // The wait has an end, since a forked child may have inherited the count of a thread that it does not have.
    constexpr timespec nap{.tv_nsec = 100'000};
    constexpr int most_naps = 1000;
    const int errno_before = errno;
    const bool is_first = added_filters.fetch_add(1) == 0;
    for (int naps = 0; is_first && calls_under_way.load() != 0 && naps < most_naps; ++naps) {
        raw_system_call(SYS_nanosleep, static_cast<long>(address_of(&nap)), 0, 0, 0, 0, 0);
    }
    errno = errno_before;
}

void withdraw_filter() {
    added_filters.fetch_sub(1);
}

long count_filters() {
    // It is read only where one thread runs: at the start, after a fork, and once for an injection.
    static char status[8192];
    const long file = system_call(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return 0;
    }
    const long length = system_call(SYS_read, file, status, sizeof status - 1);
    system_call(SYS_close, file);
    status[length > 0 ? length : 0] = '\0';
    for (const char* key : {"\nSeccomp_filters:\t", "\nSeccomp:\t"}) {
        if (const char* line = std::strstr(status, key)) {
            return static_cast<long>(leading_digits(line + std::strlen(key)));
        }
    }
    return 0;
}

void set_filters_at_start(long count) {
    filters_at_start = count;
}

void look_for_filters() {
    if (count_filters() > filters_at_start) {
        added_filters.fetch_add(1);
    }
}

}  // namespace memtide::probe
