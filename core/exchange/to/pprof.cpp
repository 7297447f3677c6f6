#include <zlib.h>

#include <protozero/pbf_writer.hpp>
#include <set>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/tally.hpp"
#include "exchange/to/writers.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

using protozero::pbf_writer;

// The field numbers of profile.proto.
enum ProfileField : protozero::pbf_tag_type {
    SampleType = 1,
    SampleEntry = 2,
    Mapping = 3,
    Location = 4,
    Function = 5,
    StringTable = 6,
    TimeNanos = 9,
    DurationNanos = 10,
    Comment = 13,
    DefaultSampleType = 14
};

class Profile {
public:
    Profile() { text(""); }

    std::int64_t text(const std::string& value) {
        const auto [entry, added] = texts_.try_emplace(value, texts_.size());
        if (added) {
            pbf_writer(table_).add_string(StringTable, printable(value));
        }
        return entry->second;
    }

    /// A message whose fields are all numbers, from 1 on.
    void add(ProfileField field, std::initializer_list<std::int64_t> numbers) {
        writer_.add_message(field, pack(numbers));
    }
    void set(ProfileField field, std::int64_t number) { writer_.add_int64(field, number); }

    void add_sample(std::span<const FrameId> path, std::span<const std::int64_t> values, Domain domain) {
        std::vector<std::int64_t> locations;
        std::ranges::transform(path, std::back_inserter(locations), &FrameId::value);
        pbf_writer sample(writer_, SampleEntry);
        sample.add_packed_int64(1, locations.begin(), locations.end());
        sample.add_packed_int64(2, values.begin(), values.end());
        sample.add_message(3, pack({text("domain"), text(std::string(name_of(domain)))}));
    }

    void add_location(FrameId id, const Frame& frame) {
        const std::string name = !frame.function.empty() ? frame.function : analysis::short_place(frame);
        // pprof joins functions of one name, and every Python file has a <module>.
        const bool is_python = frame.language == Language::Python && !frame.function.empty();
        const std::string shown = is_python ? std::filesystem::path(frame.file).stem().string() + "." + name : name;
        const auto [function, is_new] = functions_.try_emplace({shown, frame.file}, functions_.size() + 1);
        if (is_new) {
            add(Function, {function->second, text(shown), 0, text(frame.file)});
        }
        const auto [mapping, is_first] = mappings_.try_emplace(frame.library, mappings_.size() + 1);
        if (is_first) {
            // The flags say that it has its symbols, so that pprof does not look for the file.
            add(Mapping, {mapping->second, 0, 0, 0, text(frame.library), 0, 1, 1, 1, 1});
        }
        pbf_writer location(writer_, Location);
        location.add_int64(1, id.value);
        location.add_int64(2, mapping->second);
        location.add_message(4, pack({function->second, frame.line}));
    }

    std::string bytes() const { return body_ + table_; }

private:
    static std::string pack(std::initializer_list<std::int64_t> numbers) {
        std::string message;
        pbf_writer writer(message);
        protozero::pbf_tag_type field = 0;
        for (const std::int64_t number : numbers) {
            writer.add_int64(++field, number);
        }
        return message;
    }

    std::string body_;
    std::string table_;
    pbf_writer writer_{body_};
    std::map<std::string, std::int64_t> texts_;
    std::map<std::pair<std::string, std::string>, std::int64_t> functions_;
    std::map<std::string, std::int64_t> mappings_;
};

std::string gzipped(std::string plain) {
    constexpr int gzip_window = MAX_WBITS + 16;
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(plain.data()), .avail_in = static_cast<uInt>(plain.size())};
    int status =
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, stream.avail_in), '\0');
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    status = status == Z_OK ? deflate(&stream, Z_FINISH) : status;
    deflateEnd(&stream);
    if (status != Z_STREAM_END || stream.total_in != plain.size()) {
        throw Error("the profile is too large to pack: export one process, with --pid");
    }
    return packed.substr(0, stream.total_out);
}

}  // namespace

std::string to_pprof(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    const analysis::Report report = report_with_sites(capture, request);
    const analysis::StackTallies all = tally_stacks(analysis::Scope(capture, request.pids), report.query);
    Profile profile;
    for (const std::string type : {"alloc_objects", "alloc_space", "growth_space", "inuse_objects", "inuse_space"}) {
        profile.add(SampleType, {profile.text(type), profile.text(type.ends_with("space") ? "bytes" : "count")});
    }
    profile.set(DefaultSampleType, profile.text("inuse_space"));
    profile.set(Comment, profile.text(report.run.command));
    profile.set(TimeNanos, report.run.started_unix_us == 0
                               ? 0
                               : (report.run.started_unix_us + report.query.range.from.count()) * 1000);
    profile.set(DurationNanos, report.query.range.length().count() * 1000);
    std::set<FrameId> used;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        if (const analysis::Tally& tally = all.tallies[index_of(stack)]; tally != analysis::Tally{}) {
            profile.add_sample(
                path,
                std::array{tally.allocated.blocks, tally.allocated.bytes, tally.after.bytes - tally.before.bytes,
                           tally.after.blocks, tally.after.bytes},
                all.stacks[index_of(stack)].domain);
            used.insert(path.begin(), path.end());
        }
    });
    const std::vector<Frame> frames = capture.frames();
    for (const FrameId id : used) {
        profile.add_location(id, frames[index_of(id)]);
    }
    return gzipped(profile.bytes());
}

}  // namespace memtide::exchange
