#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace memtide::system {

/// Owns a file descriptor. A negative number, as a failed call returns, makes an empty one.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const { return number_ >= 0; }
    int get() const { return number_; }

private:
    int number_ = -1;
};

/// Two connected sockets that keep message borders and close on exec.
std::pair<Descriptor, Descriptor> message_pipe();

/// Those of this process, in order.
std::vector<int> open_descriptors();

/// Closes every descriptor not in `kept`. The standard streams are pointed at /dev/null instead.
void close_all_but(std::span<const int> kept);

/// Fills any closed standard stream until the next exec, so that no file opened later is mistaken for one.
void occupy_standard_streams();

/// Throws an Error of the form "`what`: the text of errno".
[[noreturn]] void fail_with_errno(const std::string& what);

}  // namespace memtide::system
