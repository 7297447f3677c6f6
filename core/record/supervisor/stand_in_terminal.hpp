#pragma once

#include <termios.h>

#include "system/descriptor.hpp"

namespace memtide::record {

/// A pty with the modes and size of the terminal `real`: its master, then its slave. Throws Error.
std::pair<system::Descriptor, system::Descriptor> open_pty_like(int real);

/// Keeps a pty and the terminal that it stands in for alike. Input does not pass through the pty.
class TerminalMirror {
public:
    TerminalMirror(int master, int real);

    /// curses and others set the modes of input through standard output.
    void pass_modes_on();
    /// Call at SIGWINCH. The job has had that too, perhaps before the pty had the new size, and so gets another.
    void take_size() const;

private:
    int master_;
    int real_;
    termios last_{};
};

}  // namespace memtide::record
