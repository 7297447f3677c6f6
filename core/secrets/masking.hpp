#pragma once

#include <string>
#include <string_view>
#include <vector>

// People attach captures to bug reports, so secrets are taken out before anything is stored. They are known by the
// name that they go by, or by their shape. docs/secrets.md has the rules.

namespace memtide::secrets {

/// What stands in a secret's place.
constexpr std::string_view mask = "[masked]";

/// For a label, a line of output, or a command as it was typed.
std::string mask_text(std::string_view text);

/// For arguments as shell_join() writes them. An argument's end is known, so a secret may hold spaces and quotes.
std::string mask_command(const std::string& command);

/// For a path to a variable, such as `sessions["…"].cart`.
std::string mask_keys(std::string_view expression);

/// For a whole file of Python, C, C++ or Rust, where only literals and comments can hold a secret. No line moves.
std::vector<std::string> mask_source(const std::vector<std::string>& lines);

}  // namespace memtide::secrets
