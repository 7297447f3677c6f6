// Adds 400 KB a step that a global keeps, or with an argument, that nothing points to.

#include <chrono>
#include <map>
#include <thread>
#include <vector>

namespace server {

std::map<int, std::vector<char>> replies;
std::vector<char>* volatile latest = nullptr;

}  // namespace server

int main(int count, char** /*arguments*/) {
    for (int step = 0; step < 160; ++step) {
        if (count > 1) {
            server::latest = new std::vector<char>(400'000, 'x');
        } else {
            server::replies[step].assign(400'000, 'x');
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}
