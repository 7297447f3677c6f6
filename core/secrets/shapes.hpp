#pragma once

#include <string>

namespace memtide::secrets {

/// Masks what is a secret by its look alone: the credentials in a URL, the tokens of well-known services, private
/// keys, and the password options of common programs.
std::string mask_shapes(std::string text);

}  // namespace memtide::secrets
