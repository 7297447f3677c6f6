#pragma once

#include "record/messages.hpp"

namespace memtide::record {

/// These mask the secrets in every text that comes from the job. Source is masked where it is read.
void mask_secrets(Message& message);
RunInfo with_secrets_masked(RunInfo run);

}  // namespace memtide::record
