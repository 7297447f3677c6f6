#pragma once

#include <string>

#include "model/stack.hpp"

namespace memtide {

/// A Python package, a shared library or a program that had a frame in some stack.
struct Component {
    std::string name;
    /// A release where one is known, and otherwise the start of the build id. May be empty.
    std::string version;
};

/// Where a Python package is installed, and under which name it is imported.
struct PackagePath {
    std::string_view folder;
    std::string_view name;
    /// The rest of the path, from the package's name on.
    std::string_view inside;
};

/// Empty unless the path lies in site-packages or dist-packages.
PackagePath package_path(std::string_view path);

/// The base name without whatever changes between releases: "libfoo-3fa1b2c9.so.1.2" is "libfoo".
std::string unversioned_name(std::string_view library);

/// The package that the frame belongs to, or else its library. Empty for Python code outside any package.
std::string component_of(const Frame& frame);

}  // namespace memtide
