find_package(Boost 1.81 CONFIG REQUIRED)

memtide_layer(analysis
    SOURCES
        diagnosis.cpp finding.cpp remarks.cpp report.cpp
        attribution/attribution.cpp attribution/forecasts.cpp attribution/gpus.cpp attribution/heap.cpp
        attribution/holder_choice.cpp attribution/kept_blocks.cpp attribution/leak_groups.cpp attribution/loops.cpp
        attribution/other_holders.cpp
        compare/alignment.cpp compare/causes.cpp compare/code_match.cpp compare/comparison.cpp compare/differences.cpp
        compare/line_match.cpp compare/source_changes.cpp
        curves/cohorts.cpp curves/model.cpp curves/peaks.cpp curves/points.cpp curves/progress.cpp
        curves/steady_range.cpp curves/trend.cpp
        detectors/context.cpp detectors/copy_on_write.cpp detectors/cycles.cpp detectors/descriptors.cpp
        detectors/file_cache.cpp detectors/gpu.cpp detectors/gpu_error.cpp detectors/heap.cpp
        detectors/managed_heaps.cpp detectors/oom_kill.cpp detectors/rising_peaks.cpp
        detectors/orphans.cpp detectors/shared_memory.cpp detectors/site_history.cpp detectors/sites.cpp
        detectors/spike.cpp detectors/threads.cpp detectors/unexplained.cpp
        gate/budget.cpp
        peak/moment.cpp peak/peak.cpp peak/roles.cpp peak/savings.cpp
        queries/bands.cpp queries/blocks.cpp queries/call_path.cpp queries/call_tree.cpp queries/concurrent_recordings.cpp
        queries/default_range.cpp queries/describe.cpp queries/history.cpp queries/holders.cpp queries/ledger.cpp
        queries/limits.cpp queries/neighbours.cpp queries/pace.cpp queries/processes.cpp queries/ranks.cpp
        queries/scope.cpp queries/segment_map.cpp queries/sites.cpp queries/suppressions.cpp queries/tally.cpp queries/timeline.cpp
        queries/gpu_errors.cpp queries/loops.cpp queries/outline.cpp queries/periods.cpp queries/process_groups.cpp
        queries/torch_code.cpp
    queries/tracks.cpp queries/variables.cpp
    USES files model store
    LIBRARIES Boost::headers Threads::Threads)
