#pragma once

#include "model/units.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// Sees to it that the job gets each signal meant for it exactly once.
///
/// The job shares the supervisor's process group. A signal to the group (Ctrl-C, a notebook's interrupt, a batch
/// scheduler) reaches it directly, while one to the supervisor's pid has to be passed on, and the two look the same
/// on arrival. So a witness process sits in the group and is asked whether it got the signal too.
class SignalRelay {
public:
    /// Blocks every signal but those of job control, and forks the witness.
    SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    Pid witness() const { return witness_; }
    int descriptor() const { return link_.get(); }

    /// Passes signals on until a child of this process has changed state.
    void relay_until_child_event(Pid job) const;

private:
    bool went_to_group(int number) const;

    /// Who would be the job's parent without memtide.
    Pid caller_;
    Pid witness_;
    system::Descriptor link_;
};

}  // namespace memtide::record
