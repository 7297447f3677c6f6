#include "record/supervisor/stand_in_terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <csignal>

namespace memtide::record {
namespace {

/// False if there was nothing to change.
bool copy_size(int from, int to) {
    winsize size{};
    winsize old{};
    return ioctl(from, TIOCGWINSZ, &size) == 0 && ioctl(to, TIOCGWINSZ, &old) == 0 &&
           (size.ws_row != old.ws_row || size.ws_col != old.ws_col) && ioctl(to, TIOCSWINSZ, &size) == 0;
}

}  // namespace

std::pair<system::Descriptor, system::Descriptor> open_pty_like(int real) {
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    system::Descriptor master(posix_openpt(flags));
    system::Descriptor slave(master && unlockpt(master.get()) == 0 ? open(ptsname(master.get()), flags) : -1);
    termios modes{};
    if (!slave || tcgetattr(real, &modes) != 0) {
        system::fail_with_errno("cannot make a pseudo-terminal for --step or --mark");
    }
    // The real terminal turns newlines into line ends, and twice would be wrong.
    modes.c_oflag &= ~static_cast<tcflag_t>(OPOST);
    tcsetattr(slave.get(), TCSANOW, &modes);
    copy_size(real, master.get());
    return {std::move(master), std::move(slave)};
}

TerminalMirror::TerminalMirror(int master, int real) : master_(master), real_(real) {
    tcgetattr(master_, &last_);
}

void TerminalMirror::pass_modes_on() {
    termios wanted{};
    termios real{};
    if (tcgetattr(master_, &wanted) != 0 ||
        (wanted.c_iflag == last_.c_iflag && wanted.c_oflag == last_.c_oflag && wanted.c_lflag == last_.c_lflag &&
         std::ranges::equal(wanted.c_cc, last_.c_cc)) ||
        tcgetattr(real_, &real) != 0) {
        return;
    }
    last_ = wanted;
    wanted.c_oflag |= real.c_oflag & OPOST;
    wanted.c_cflag = real.c_cflag;
    tcsetattr(real_, TCSANOW, &wanted);
}

void TerminalMirror::take_size() const {
    if (copy_size(real_, master_)) {
        kill(0, SIGWINCH);
    }
}

}  // namespace memtide::record
