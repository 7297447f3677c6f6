#pragma once

#include <filesystem>

#include "record/inject/injection_request.hpp"
#include "wire/invitation.hpp"

namespace memtide::record {

wire::Invitation invitation_for(const InjectionRequest& request, const std::string& socket_name);

/// Gives one image the probe, or extends that to its new modules. On any obstacle the process is left as it was.
/// Takes a few milliseconds as a rule, and some seconds at worst.
Outcome inject(const InjectionRequest& request, const std::filesystem::path& probe, const std::string& socket_name);

}  // namespace memtide::record
