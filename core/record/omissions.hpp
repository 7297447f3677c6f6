#pragma once

namespace memtide::record {

/// What a recording leaves out.
struct Omissions {
    bool source = false;
    bool holders = false;
    bool loops = false;
    bool secrets = true;
};

}  // namespace memtide::record
