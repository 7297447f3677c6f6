#pragma once

#include <unordered_map>
#include <vector>

#include "model/stack.hpp"

namespace memtide::system {

/// Tells the user's own code from the rest, by where it lies.
class OriginClassifier {
public:
    /// `own_packages` has names with spaces between them.
    explicit OriginClassifier(std::string_view own_packages = {});

    Origin classify(const Frame& frame);

private:
    Origin classify_python(const std::string& file);
    bool is_installed(const std::string& path);

    std::vector<std::string> own_packages_;
    std::unordered_map<std::string, bool> installed_;
};

}  // namespace memtide::system
