#pragma once

#include <QStringList>

#include "model/run.hpp"

namespace memtide::ui {

/// The launch dialog's fields, as they were typed.
struct LaunchPlan {
    QString command;
    QString folder;
    QString environment;
    QString step;
    QString mark;
    Detail detail = Detail::Sampled;
    /// If empty, a name is made from the command and the time.
    QString capture;
};

/// One start of `memtide run` or `memtide attach`.
struct Invocation {
    QStringList arguments;
    QString folder;
    /// NAME=value
    QStringList environment;
    /// An absolute path.
    QString capture;

    bool attaches() const { return arguments.front() == "attach"; }
    /// The same, to type into a shell.
    QString command_line() const;
};

/// Throws an Error that says which field to mend.
Invocation invocation_of(const LaunchPlan& plan);
/// The same launch, into a new capture beside its own.
Invocation repeated(Invocation launch);
Invocation attach_invocation(Pid pid, bool inject);
Invocation demo_invocation();

}  // namespace memtide::ui
