#include "store/tables.hpp"

namespace memtide::store {
namespace {

constexpr const char* id_column = "INTEGER PRIMARY KEY";
constexpr const char* integer = "INTEGER";
constexpr const char* required_integer = "INTEGER NOT NULL";
constexpr const char* any_text = "TEXT";
constexpr const char* required_text = "TEXT NOT NULL";
constexpr const char* required_blob = "BLOB NOT NULL";
constexpr NullIfEmpty nullable;

Column metric_column(const MetricInfo& metric, const char* suffix) {
    Column column{std::string(metric.name) + suffix};
    switch (metric.metric) {
        case Metric::BeforeAttach:
            column.declaration = "INTEGER DEFAULT 0";
            column.defined_last = true;
            break;
        case Metric::FreeInInnerHeaps:
            column.defined_last = true;
            column.since = 5;
            break;
        case Metric::CgroupRoom:
            // Format 4 has the usage of the job's own cgroup alone.
            column.before = "cgroup_limit - cgroup_usage + ifnull(cgroup_file - ifnull(cgroup_shared, 0), 0)";
            [[fallthrough]];
        case Metric::AddressSpaceLimit:
        case Metric::AddressSpaceRoom:
        case Metric::DataLimit:
        case Metric::DataRoom:
        case Metric::GpuUnattributed:
        case Metric::GpuReserved:
        case Metric::GpuProcessFootprint:
        case Metric::GpuProcessCached:
        case Metric::GpuProcessStranded:
        case Metric::GpuProcessOutside:
            column.since = 5;
            break;
        default:
            break;
    }
    return column;
}

std::vector<Table> sample_tables() {
    std::vector<Table> samples;
    for (const Family family : all_families) {
        std::vector<Column> columns{{"level"},
                                    {"time_us", integer, Reference::Moment},
                                    {"image", integer, Reference::Image},
                                    {"gpu", integer, Reference::Gpu}};
        for (const MetricInfo& metric : metrics_of(family)) {
            columns.push_back(metric_column(metric, ""));
            if (metric.gauge) {
                columns.insert(columns.end(), {metric_column(metric, "_min"), metric_column(metric, "_max")});
            }
        }
        samples.emplace_back(std::string(name_of(family)) + "_samples", columns, "level, time_us, image, gpu");
    }
    return samples;
}

Field<VariableSnapshot> role_column(const char* name, Role role) {
    return {name, required_integer, [role](auto& snapshot) -> auto& { return snapshot.roles[role]; }};
}

BlockTables block_tables(const std::string& prefix, int since, Track live, Track allocated) {
    return {{prefix + "snapshots",
             {Field<SnapshotInfo>("time_us", id_column, &SnapshotInfo::time).since(since),
              {"reason", required_integer, &SnapshotInfo::reason, SnapshotReason::Death},
              {"live", required_integer, &SnapshotInfo::live},
              {"imported", required_integer, &SnapshotInfo::imported}}},
            {prefix + "snapshot_sites",
             {{.name = "time_us", .since = since}, {"site"}, {"bytes", required_integer}, {"blocks", required_integer}},
             "time_us, site"},
            {prefix + "block_lives",
             {Field<BlockLife>("maker", integer, &BlockLife::maker).since(5),
              {"serial", integer, &BlockLife::serial},
              {"image", required_integer, &BlockLife::image},
              {"stack", required_integer, &BlockLife::stack},
              {"born_us", required_integer, &BlockLife::born},
              {"died_us", integer, &BlockLife::died},
              {"size", required_integer, &BlockLife::size},
              {"bytes", required_integer, &BlockLife::bytes}},
             "maker, serial"},
            live,
            allocated};
}

RowTable<RunInfo> run_table() {
    const auto read_detail = [](const Query& row, int column, RunInfo& run) {
        const std::string name = row.text(column);
        run.detail = name == name_of(Detail::Exact)     ? Detail::Exact
                     : name == name_of(Detail::Sampled) ? Detail::Sampled
                                                        : Detail::Counters;
    };
    return {"run",
            {Field<RunInfo>::row_id("INTEGER PRIMARY KEY CHECK (id = 1)", 1),
             {"command", any_text, &RunInfo::command, nullable},
             {"directory", any_text, &RunInfo::directory, nullable},
             {"host", any_text, &RunInfo::host, nullable},
             {"memtide_version", any_text, &RunInfo::memtide_version},
             {"allocator_settings", any_text, &RunInfo::allocator_settings, nullable},
             {"started_unix_us", integer, &RunInfo::started_unix_us, nullable},
             {"attached", integer, &RunInfo::attached},
             {Column{"detail", any_text}, [](Query& row, const RunInfo& run) { row.bind(name_of(run.detail)); },
              read_detail},
             {"duration_us", required_integer, &RunInfo::duration},
             {"complete", required_integer, &RunInfo::complete},
             {"exit_code", integer, [](auto& run) -> auto& { return run.exit.code; }},
             {"exit_signal", integer, [](auto& run) -> auto& { return run.exit.signal; }},
             {"exit_oom", integer, [](auto& run) -> auto& { return run.exit.oom; }},
             {"imported_from", any_text, &RunInfo::imported_from, nullable},
             {"measure", any_text, &RunInfo::measure, nullable},
             {"timed", "INTEGER DEFAULT 1", &RunInfo::timed},
             {"recordings", "INTEGER DEFAULT 1", &RunInfo::recordings},
             Field<RunInfo>("own_packages", any_text, &RunInfo::own_packages, nullable).since(5)}};
}

}  // namespace

// It is one list, and has no logic.
// NOLINTNEXTLINE(readability-function-size)
const Tables& tables() {
    static const Tables all{
        .run = run_table(),
        .images = {"images",
                   {{"id", id_column, &Image::id},
                    {"pid", integer, &Image::pid, nullable},
                    {"parent_pid", integer, &Image::parent_pid},
                    {"parent", integer, &Image::parent, nullable},
                    {"replaces", integer, &Image::replaces, nullable},
                    {"exec_count", integer, &Image::exec_count},
                    {"start_ticks", integer, &Image::start_ticks},
                    {"command", any_text, &Image::command, nullable},
                    {"name", any_text, &Image::name, nullable},
                    {"started_us", required_integer, &Image::started},
                    {"ended_us", integer, &Image::ended},
                    {"peak_rss", integer, &Image::peak_rss},
                    {"probed", required_integer, &Image::probed},
                    {"python_version", any_text, &Image::python_version, nullable},
                    {"rank", integer, &Image::rank},
                    {"host", any_text, &Image::host, nullable},
                    Field<Image>("role", integer, &Image::role, ProcessRole::Helper).since(5)}},
        .gpus = {"gpus",
                 {{"id", id_column, &Gpu::id},
                  {"uuid", any_text, &Gpu::uuid, nullable},
                  {"name", any_text, &Gpu::name, nullable},
                  {"total", integer, &Gpu::total}}},
        .notices = {"notices",
                    {Field<NoticeRow>::row_id(id_column),
                     {"topic", "TEXT NOT NULL UNIQUE", &NoticeRow::topic},
                     {"text", required_text, &NoticeRow::text}}},
        .components = {"components",
                       {{"name", "TEXT PRIMARY KEY", &Component::name},
                        {"version", any_text, &Component::version, nullable}},
                       ""},
        .recorder = {"recorder", {Column{"socket", required_text}}},

        .levels = {"levels",
                   {{"level", id_column, &LevelRow::number},
                    {"width_us", required_integer, &LevelRow::width},
                    {"kept_from_us", required_integer, &LevelRow::kept_from}}},
        .samples = sample_tables(),

        .names = {"names", {{"id", id_column}, {"text", required_text}}},
        .frames = {"frames",
                   {{"id", id_column, &FrameRow::id},
                    {"function", integer, &FrameRow::function, nullable},
                    {"file", integer, &FrameRow::file, nullable},
                    {"line", integer, &FrameRow::line, nullable},
                    {"library", integer, &FrameRow::library, nullable},
                    {"language", required_integer, &FrameRow::language, Language::Python},
                    {"origin", required_integer, &FrameRow::origin, Origin::Generated}}},
        .stacks = {"stacks",
                   {{"id", id_column, &StackRow::id},
                    {"site", required_integer, &StackRow::site},
                    {"owner", required_integer, &StackRow::owner},
                    {"domain", required_integer, &StackRow::domain, Domain::Gpu},
                    {"importing", required_integer, &StackRow::importing},
                    Field<StackRow>("heap", any_text, &StackRow::heap, nullable).since(5),
                    Field<StackRow>("gpu", integer, &StackRow::gpu, nullable).since(5)}},
        .stack_paths = {"stack_paths", {{"stack", id_column}, {"frames", required_text}}},
        .source_lines = {"source_lines",
                         {{"file", integer, &SourceRow::file},
                          {"line", integer, &SourceRow::number},
                          {"text", required_text, &SourceRow::text}},
                         "file, line"},
        .histograms = {"histograms",
                       {{"stack", integer, &HistogramBucket::stack},
                        {"kind", integer, &HistogramBucket::kind, HistogramKind::Lifetime},
                        {"bucket", integer, &HistogramBucket::bucket},
                        {"blocks", required_integer, &HistogramBucket::blocks}},
                       "stack, kind, bucket"},

        .host_blocks = block_tables("", oldest_format, Track::Live, Track::Allocated),
        .gpu_blocks = block_tables("gpu_", 5, Track::LiveOnGpus, Track::AllocatedOnGpus),
        .track_changes = {"track_changes",
                          {{"track", required_integer},
                           {"image", required_integer},
                           {"time_us", required_integer},
                           {"since_us", required_integer},
                           {"total", required_integer},
                           {"data", required_blob}}},
        .track_states = {"track_states",
                         {{"track", required_integer},
                          {"image", required_integer},
                          {"time_us", required_integer},
                          {"data", required_blob}}},
        .segments = {"segments",
                     {{"id", id_column, &Segment::id},
                      {"kind", required_integer, &Segment::kind, SegmentKind::Anonymous},
                      {"name", any_text, &Segment::name, nullable},
                      {"bytes", required_integer, &Segment::size},
                      {"unlinked", required_integer, &Segment::unlinked},
                      {"preexisting", required_integer, &Segment::preexisting},
                      {"creator", integer, &Segment::creator, nullable},
                      {"appeared_us", required_integer, &Segment::appeared},
                      {"vanished_us", integer, &Segment::vanished}}},
        .segment_uses = {"segment_uses",
                         {{"segment", integer, &SegmentUse::segment},
                          {"image", integer, &SegmentUse::image},
                          {"maps", required_integer, &SegmentUse::maps},
                          {"holds", required_integer, &SegmentUse::holds},
                          {"from_us", required_integer, &SegmentUse::from},
                          {"until_us", integer, &SegmentUse::until}},
                         "segment, image"},
        .listings = {"listings",
                     {{"image", integer, &ListingRow::image},
                      {"kind", integer, &ListingRow::kind, ListingKind::Runtime},
                      {"time_us", integer, &ListingRow::time},
                      {"rank", integer, &ListingRow::rank},
                      {"name", any_text, &ListingRow::name, nullable},
                      {"amount", required_integer, &ListingRow::amount},
                      {"start_address", integer, &ListingRow::start, nullable},
                      {"end_address", integer, &ListingRow::end, nullable}},
                     "image, kind, time_us, rank"},
        .requests = {"requests",
                     {{"image", integer, &Request::image},
                      {"refused", integer, &Request::refused},
                      {"time_us", required_integer, &Request::time},
                      {"bytes", required_integer, &Request::size},
                      {"stack", required_integer, &Request::stack}},
                     "image, refused"},
        .steps = {"steps",
                  {{"time_us", id_column, &Step::time},
                   {"count", required_integer, &Step::count},
                   {"number", integer, &Step::number},
                   {"late", required_integer, &Step::late}}},
        .marks = {"marks",
                  {Field<Mark>::row_id(id_column),
                   {"time_us", required_integer, &Mark::time},
                   {"kind", required_integer, &Mark::kind, MarkKind::Restart},
                   {"label", required_text, &Mark::label},
                   {"late", required_integer, &Mark::late}}},
        .loops = {"loops",
                  {Field<Loop>("image", integer, &Loop::image).since(5),
                   {"number", integer, &Loop::number},
                   {"parent", required_integer, &Loop::parent},
                   {"function", required_text, &Loop::function},
                   {"file", required_text, &Loop::file},
                   {"first_line", required_integer, &Loop::first_line},
                   {"last_line", required_integer, &Loop::last_line},
                   {"unit", any_text, &Loop::unit, nullable},
                   {"counted", required_integer, &Loop::is_counted},
                   {"started_us", required_integer, &Loop::started},
                   {"ended_us", required_integer, &Loop::ended},
                   {"running_ms", required_integer, &Loop::running_ms}},
                  "image, number"},
        .loop_counts = {"loop_counts",
                        {Field<LoopCount>("image", integer, &LoopCount::image).since(5),
                         {"loop", integer, &LoopCount::loop},
                         {"time_us", integer, &LoopCount::time},
                         {"count", required_integer, &LoopCount::count},
                         {"number", required_integer, &LoopCount::number}},
                        "image, loop, time_us"},
        .phases = {"phases",
                   {Field<FoundPhase>("image", integer, &FoundPhase::image).since(5),
                    {"from_us", integer, &FoundPhase::from},
                    {"depth", integer, &FoundPhase::depth},
                    {"to_us", required_integer, &FoundPhase::to},
                    {"name", required_text, &FoundPhase::name}},
                   "image, from_us, depth"},
        .output = {"output",
                   {{"line", id_column, &PrintedLine::number},
                    {"time_us", required_integer, &PrintedLine::time},
                    {"text", required_text, &PrintedLine::text}}},

        .holders = {"holders",
                    {{"id", id_column, &Holder::id},
                     {"image", required_integer, &Holder::image},
                     {"kind", required_integer, &Holder::kind, HolderKind::Lost},
                     {"module", any_text, &Holder::module, nullable},
                     {"function", any_text, &Holder::function, nullable},
                     {"expression", any_text, &Holder::expression, nullable},
                     {"type", any_text, &Holder::type, nullable},
                     {"item_type", any_text, &Holder::item_type, nullable},
                     {"native_type", any_text, &Holder::native_type, nullable},
                     {"item_bytes", integer, &Holder::item_size, nullable},
                     {"traits", required_integer, &Holder::traits},
                     Field<Holder>("owner", any_text, &Holder::owner, nullable).since(5),
                     Field<Holder>("release_method", any_text, &Holder::release_method, nullable).since(5),
                     Field<Holder>("capacity", integer, &Holder::capacity).since(5),
                     Field<Holder>("items", integer, &Holder::items).since(5)}},
        .holder_lengths = {"holder_lengths",
                           {{"holder", integer, &HolderLength::holder},
                            {"time_us", integer, &HolderLength::time},
                            {"length", required_integer, &HolderLength::length}},
                           "holder, time_us"},
        .holder_links = {"holder_links",
                         {{"holder", integer, &HolderLinkRow::holder},
                          {"stack", integer, &HolderLinkRow::stack},
                          {"bytes", required_integer, &HolderLinkRow::bytes},
                          {"samples", required_integer, &HolderLinkRow::samples}},
                         "holder, stack"},
        .censuses = {"censuses",
                     {{"image", integer, &Census::image},
                      {"time_us", integer, &Census::time},
                      {"objects", required_integer, &Census::objects}},
                     "image, time_us"},
        .census_types = {"census_types",
                         {{"image", integer, &CensusTypeRow::image},
                          {"time_us", integer, &CensusTypeRow::time},
                          {"type", any_text, &CensusTypeRow::type},
                          {"bytes", required_integer, &CensusTypeRow::bytes},
                          {"objects", required_integer, &CensusTypeRow::objects}},
                         "image, time_us, type"},
        .full_collections = {"full_collections",
                             {{"image", integer, &FullCollection::image}, {"time_us", integer, &FullCollection::time}},
                             "image, time_us"},
        .shutdowns = {"shutdowns",
                      {Field<Shutdown>("image", integer, &Shutdown::image).since(5),
                       {"time_us", required_integer, &Shutdown::time}},
                      "image"},
        .keeping_stacks = {"keeping_stacks",
                           {Field<KeepingStack>("holder", integer, &KeepingStack::holder).since(5),
                            {"observed", integer, &KeepingStack::observed},
                            {"stack", required_integer, &KeepingStack::stack}},
                           "holder, observed"},
        .variable_snapshots = {"variable_snapshots",
                               {Field<VariableSnapshot>("image", integer, &VariableSnapshot::image).since(5),
                                {"time_us", integer, &VariableSnapshot::time},
                                {"level", required_integer, &VariableSnapshot::level},
                                {"total", required_integer, &VariableSnapshot::total},
                                role_column("parameters", Role::Parameters),
                                role_column("gradients", Role::Gradients),
                                role_column("optimizer_state", Role::OptimizerState),
                                role_column("activations", Role::Activations),
                                {"on_gpus", "INTEGER DEFAULT 0", &VariableSnapshot::on_gpus}},
                               "image, time_us"},
        .variables = {"variables",
                      {Field<VariableRow>("image", integer, &VariableRow::image).since(5),
                       {"time_us", integer, &VariableRow::time},
                       {"rank", integer, &VariableRow::rank},
                       {"module", required_text, &VariableRow::module},
                       {"function", any_text, &VariableRow::function, nullable},
                       {"expression", required_text, &VariableRow::expression},
                       {"type", required_text, &VariableRow::type},
                       {"bytes", required_integer, &VariableRow::bytes},
                       {"length", integer, &VariableRow::length},
                       {"traits", required_integer, &VariableRow::traits},
                       {"shared_with", any_text, &VariableRow::shared_with, nullable},
                       {"copy_of", any_text, &VariableRow::copy_of, nullable},
                       {"last_use", integer, &VariableRow::last_use}},
                      "image, time_us, rank"},
        .gpu_errors = {"gpu_errors",
                       {Field<GpuError>("image", integer, &GpuError::image).since(5),
                        {"gpu", integer, &GpuError::gpu},
                        {"time_us", required_integer, &GpuError::time},
                        {"device", required_text, &GpuError::device},
                        {"requested", required_integer, &GpuError::requested},
                        {"stack", required_integer, &GpuError::stack},
                        {"allocated", required_integer, &GpuError::allocated},
                        {"reserved", required_integer, &GpuError::reserved},
                        {"outside", integer, &GpuError::outside},
                        {"others", integer, &GpuError::others},
                        {"went_on", required_integer, &GpuError::went_on}},
                       "image, gpu"},
        .gpu_error_maps = {"gpu_error_maps",
                           {Field<GpuExtentRow>("image", integer, &GpuExtentRow::image).since(5),
                            {"gpu", integer, &GpuExtentRow::gpu},
                            {"rank", integer, &GpuExtentRow::rank},
                            {"address", required_integer, &GpuExtentRow::address},
                            {"size", required_integer, &GpuExtentRow::size},
                            {"stack", integer, &GpuExtentRow::stack, nullable}},
                           "image, gpu, rank"},
        .gpu_maps = {"gpu_maps",
                     {Field<GpuMapRow>("image", integer, &GpuMapRow::image).since(5),
                      {"gpu", integer, &GpuMapRow::gpu},
                      {"time_us", integer, &GpuMapRow::time},
                      {"rank", integer, &GpuMapRow::rank},
                      {"address", required_integer, &GpuMapRow::address},
                      {"size", required_integer, &GpuMapRow::size},
                      {"stack", integer, &GpuMapRow::stack, nullable}},
                     "image, gpu, time_us, rank"},
    };
    return all;
}

std::vector<const Table*> Tables::all() const {
    std::vector<const Table*> list{&run,
                                   &images,
                                   &gpus,
                                   &notices,
                                   &components,
                                   &recorder,
                                   &levels,
                                   &names,
                                   &frames,
                                   &stacks,
                                   &stack_paths,
                                   &source_lines,
                                   &histograms,
                                   &track_changes,
                                   &track_states,
                                   &segments,
                                   &segment_uses,
                                   &listings,
                                   &requests,
                                   &steps,
                                   &marks,
                                   &loops,
                                   &loop_counts,
                                   &phases,
                                   &output,
                                   &holders,
                                   &holder_lengths,
                                   &holder_links,
                                   &censuses,
                                   &census_types,
                                   &full_collections,
                                   &shutdowns,
                                   &keeping_stacks,
                                   &variable_snapshots,
                                   &variables,
                                   &gpu_errors,
                                   &gpu_error_maps,
                                   &gpu_maps};
    for (const BlockTables* blocks : {&host_blocks, &gpu_blocks}) {
        list.insert(list.end(), {&blocks->snapshots, &blocks->snapshot_sites, &blocks->lives});
    }
    for (const Table& table : samples) {
        list.push_back(&table);
    }
    return list;
}

std::string sql_of(Metric metric, int format, std::string_view suffix) {
    const MetricInfo& info = info_of(metric);
    return info.gauge || suffix.empty()
               ? tables().samples_of(info.family).column(std::string(info.name).append(suffix)).in(format)
               : "NULL";
}

}  // namespace memtide::store
