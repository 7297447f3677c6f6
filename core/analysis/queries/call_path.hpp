#pragma once

#include "analysis/causes.hpp"

namespace memtide::analysis {

/// A stack's site, with its source, its native caller and its call path.
BlamedSite blame(const store::CaptureReader& capture, StackId stack, const store::StackInfo& info);

}  // namespace memtide::analysis
