// Keeps 100 KB for each request, through an inlined function and a container, beside far larger churn.

#include <chrono>
#include <cstdio>
#include <new>
#include <numeric>
#include <thread>
#include <vector>

namespace server {

std::vector<std::vector<char>> history;

[[gnu::always_inline]] inline void remember(int request) {
    history.emplace_back(100'000, static_cast<char>(request));  // LEAK
}

[[gnu::noinline]] long handle(int request) {
    const std::vector<long> scratch(500'000, request);
    remember(request);  // CALLER
    return std::accumulate(scratch.begin(), scratch.end(), 0L);
}

}  // namespace server

int main(int count, char** /*arguments*/) {
    if (count > 1) {
        std::puts("ready");
        std::fflush(stdout);
        std::getchar();
    }
    long sum = 0;
    std::thread([&] {
        for (int request = 0; request < 600; ++request) {
            sum += server::handle(request);
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }).join();
    std::printf("%ld\n", sum);
    try {
        void* volatile impossible = operator new(std::size_t{1} << 60U);
        operator delete(impossible);
    } catch (const std::bad_alloc&) {
        std::puts("bad_alloc");
    }
}
