memtide_check_includes(ui analysis exchange files model secrets wording)

add_library(memtide_ui STATIC
    icons.cpp layout.cpp live_controls.cpp main_window.cpp main_window_files.cpp main_window_tabs.cpp menus.cpp
    sharing.cpp text.cpp theme.cpp
    calls/call_text.cpp calls/flame_graph.cpp calls/flame_panel.cpp
    capture/banner.cpp capture/call_views.cpp capture/capture_page.cpp capture/gpu_map_view.cpp
    capture/hidden_sites.cpp capture/inspector.cpp capture/ledger_view.cpp capture/neighbours_view.cpp
    capture/output_view.cpp capture/periods_view.cpp capture/segments_view.cpp capture/selection_bar.cpp
    capture/sites_view.cpp capture/summary.cpp capture/timeline.cpp capture/tracks.cpp capture/variables_view.cpp
    code/blocks_view.cpp code/inspector.cpp code/source_view.cpp code/stack_view.cpp
    compare/change_notes.cpp compare/change_views.cpp compare/compare_page.cpp compare/pair_timeline.cpp
    models/row_model.cpp models/table_text.cpp
    plot/annotations.cpp plot/canvas.cpp plot/curve_plottable.cpp plot/lanes.cpp plot/legend.cpp
    plot/overview_strip.cpp plot/period_strip.cpp plot/read_out.cpp plot/scene.cpp plot/tickers.cpp plot/time_plot.cpp
    plot/viewport.cpp
    source/editor.cpp source/highlighter.cpp source/source_page.cpp
    start/attach_dialog.cpp start/choose_captures.cpp start/job_dialog.cpp start/launch_dialog.cpp
    start/process_list.cpp start/start_page.cpp
    state/chosen_code.cpp state/invocation.cpp state/job.cpp state/live_poll.cpp state/opening.cpp state/overview.cpp
    state/recordings.cpp state/run_pair.cpp state/selection.cpp state/session.cpp state/settings.cpp state/tasks.cpp
    widgets/banner.cpp widgets/chip.cpp widgets/device_choice.cpp widgets/list_view.cpp widgets/notes.cpp
    widgets/parts.cpp widgets/progress_bar.cpp widgets/regions.cpp widgets/saving.cpp widgets/tab_stops.cpp widgets/treemap.cpp)
qt_add_resources(memtide_ui icons PREFIX /icons BASE ${PROJECT_SOURCE_DIR}/resources/icons
    FILES ${PROJECT_SOURCE_DIR}/resources/icons/memtide.svg)
set_target_properties(memtide_ui PROPERTIES AUTOMOC ON)
target_include_directories(memtide_ui PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(memtide_ui PRIVATE QCUSTOMPLOT_USE_LIBRARY PUBLIC MEMTIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(memtide_ui PUBLIC memtide_exchange Qt6::Widgets PRIVATE Qt6::Svg QCustomPlotQt6::QCustomPlotQt6)
memtide_compile_by_folder(memtide_ui)
