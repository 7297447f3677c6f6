memtide_layer(analysis
    SOURCES
        bands.cpp blocks.cpp budget.cpp call_tree.cpp cohorts.cpp describe.cpp floor.cpp history.cpp holders.cpp
        ledger.cpp limits.cpp neighbours.cpp pace.cpp processes.cpp ranks.cpp report.cpp scope.cpp sites.cpp steady_range.cpp
        suppressions.cpp tally.cpp timeline.cpp trend.cpp
        compare/alignment.cpp compare/code_match.cpp compare/comparison.cpp compare/differences.cpp
        compare/line_match.cpp compare/summary.cpp
        findings/allocator_retention.cpp findings/autograd.cpp findings/copy_on_write.cpp findings/cycles.cpp
        findings/descriptors.cpp findings/diagnosis.cpp findings/evidence.cpp findings/file_cache.cpp
        findings/finding.cpp findings/gpu.cpp findings/heap.cpp findings/imported.cpp findings/keeper.cpp
        findings/leak.cpp findings/oom_kill.cpp findings/orphans.cpp findings/process_limits.cpp findings/shared_memory.cpp
        findings/site_trends.cpp findings/spike.cpp findings/threads.cpp findings/unexplained.cpp
    USES files model store)
