#pragma once

#include "model/stack.hpp"

// What a frame's own text says of whose code it is. A recorder can also look at the disk; an import cannot.

namespace memtide {

/// It only passes a request on, as operator new does.
bool only_allocates(std::string_view function);
/// Templates and generics are compiled into the user's own program, where only the name may give them away.
bool is_language_runtime(std::string_view function);
bool lies_in_installed_folder(std::string_view path);
Origin origin_of_python_file(std::string_view file);

}  // namespace memtide
