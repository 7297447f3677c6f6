find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS filesystem)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
find_library(LIBIBERTY iberty REQUIRED)

memtide_layer(record
    SOURCES
        abstract_socket.cpp attach.cpp capture_keeper.cpp capture_thread.cpp masked_messages.cpp module_link.cpp
        process_setup.cpp process_tree.cpp recorder.cpp run_info.cpp running_processes.cpp running_variables.cpp
        spare_cores.cpp tree_scanner.cpp
        census/census_schedule.cpp census/census_taker.cpp census/garbage_watch.cpp census/grown_families.cpp
        census/keeping_lines.cpp census/native_census.cpp census/process_census.cpp census/python_source.cpp
        census/store_search.cpp census/tracked_holders.cpp census/users_source.cpp census/variable_census.cpp census/watchlist.cpp
        counters/machine_sampler.cpp counters/process_sampler.cpp
        gpu/gpu_history.cpp gpu/gpu_model.cpp gpu/gpu_sampler.cpp
        inject/injection_calls.cpp inject/injection_notices.cpp inject/injections.cpp inject/injector.cpp
        inject/injector_process.cpp inject/obstacles.cpp inject/remote_stacks.cpp inject/safe_point.cpp
        inject/target_runtime.cpp inject/thread_chooser.cpp
        ledger/accounts.cpp ledger/freed_chunks.cpp ledger/listings.cpp ledger/region_finder.cpp ledger/region_map.cpp
        ledger/segment_book.cpp ledger/surveyor.cpp
        limits/limit_watch.cpp limits/watcher_process.cpp
        loops/code_index.cpp loops/loop_log.cpp loops/loop_statements.cpp loops/loop_watcher.cpp loops/phase_log.cpp
        loops/stack_sampler.cpp
        progress/line_splitter.cpp progress/mark_link.cpp progress/output_log.cpp progress/pattern.cpp
        progress/progress_log.cpp progress/progress_thread.cpp
        stacks/allocation_tracker.cpp stacks/heap_model.cpp stacks/life_log.cpp stacks/live_set.cpp
        stacks/probe_link.cpp stacks/probe_notices.cpp stacks/snapshot_builder.cpp stacks/untouched_estimate.cpp
        supervisor/launch.cpp supervisor/output_relay.cpp supervisor/probe_environment.cpp supervisor/recorder_process.cpp
        supervisor/signal_relay.cpp supervisor/stand_in_terminal.cpp supervisor/supervisor.cpp
        symbols/debug_info.cpp symbols/demangle.cpp symbols/module_symbols.cpp
        symbols/source_files.cpp symbols/stack_resolver.cpp symbols/versions.cpp
    USES cpython files model pyheap secrets store system wire
    LIBRARIES Boost::filesystem PkgConfig::libdw ${LIBIBERTY} Threads::Threads)
target_compile_definitions(memtide_record PUBLIC MEMTIDE_VERSION="${PROJECT_VERSION}")
