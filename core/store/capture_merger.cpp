#include "store/capture_merger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/element.hpp"

namespace memtide::store {

CaptureMerger::CaptureMerger(std::span<const MergePart> parts, CaptureWriter& writer)
    : writer_(writer), database_(writer.database_) {
    for (const MergePart& part : parts) {
        parts_.push_back({part});
        end_ = std::max(end_, part.end);
        several_hosts_ = several_hosts_ || part.host != parts.front().host;
    }
}

void CaptureMerger::copy_all() {
    for (Part& part : parts_) {
        part.first_segment = database_.scalar("SELECT max(id) FROM segments").value_or(0);
        part.first_holder = database_.scalar("SELECT max(id) FROM holders").value_or(0);
        copy_images(part);
        copy_gpus(part);
        copy_stacks(part);
        copy_table(part, "segments", "1", "segment");
        copy_table(part, "holders", "1", "holder");
        for (const char* table : {"segment_uses", "listings", "requests", "components", "holder_lengths",
                                  "holder_links", "censuses", "census_types", "full_collections"}) {
            copy_table(part, table);
        }
    }
    copy_snapshots();
    copy_series();
}

std::int64_t CaptureMerger::Part::translate(std::string_view column, std::int64_t value) const {
    // The other columns in microseconds are counters.
    constexpr std::array moments{"time_us", "appeared_us", "vanished_us", "from_us", "until_us"};
    const auto narrow = static_cast<std::int32_t>(value);
    if (std::ranges::count(moments, column) > 0) {
        return value + start.count();
    }
    if (column == "image" || column == "creator") {
        return image(ImageId{narrow}).value;
    }
    if (column == "gpu") {
        return gpus.contains(GpuId{narrow}) ? gpus.at(GpuId{narrow}).value : 0;
    }
    if (column == "stack") {
        return element(database(), stacks, value).value;
    }
    return value + (column == "segment" ? first_segment : column == "holder" ? first_holder : 0);
}

void CaptureMerger::copy_images(Part& part) {
    part.first_image = images_;
    for (Image image : part.capture->images()) {
        image.id = part.image(image.id);
        image.parent = part.image(image.parent);
        image.replaces = part.image(image.replaces);
        image.pid = part.pid(image.pid);
        image.parent_pid = image.parent_pid ? std::optional(part.pid(*image.parent_pid)) : std::nullopt;
        image.started += part.start;
        if (image.ended || part.end < end_) {
            image.ended = image.ended ? *image.ended + part.start : part.end;
        }
        image.host = several_hosts_ && image.host.empty() ? part.host : image.host;
        images_ = std::max(images_, image.id.value);
        writer_.put_image(image);
    }
}

void CaptureMerger::copy_gpus(Part& part) {
    for (Gpu gpu : part.capture->gpus()) {
        // The ranks of one host all see its devices.
        const auto [entry, added] =
            gpus_.try_emplace({part.host, gpu.uuid.empty() ? std::to_string(gpu.id.value) : gpu.uuid},
                              GpuId{static_cast<std::int32_t>(gpus_.size() + 1)});
        part.gpus[gpu.id] = entry->second;
        if (added) {
            gpu.id = entry->second;
            gpu.name += several_hosts_ ? " on " + part.host : "";
            writer_.put_gpu(gpu);
        }
    }
}

void CaptureMerger::copy_table(const Part& part, const std::string& table, const char* condition, const char* id) {
    std::vector<std::string> columns;
    std::string marks;
    for (Query row = database_.query("SELECT name FROM pragma_table_info(?) ORDER BY cid", table); row.next();) {
        columns.push_back(row.text(0) == "id" ? id : row.text(0));
        marks += marks.empty() ? "?" : ", ?";
    }
    const std::string insertion = fmt::format("REPLACE INTO {} VALUES ({})", table, marks);
    for (Query row = part.database().query(fmt::format("SELECT * FROM {} WHERE {}", table, condition)); row.next();) {
        Query insert = database_.query(insertion);
        int index = 0;
        for (const std::string& column : columns) {
            if (row.is_text(index)) {
                insert.bind(row.text(index));
            } else {
                const auto value = row.maybe<std::int64_t>(index);
                insert.bind(value ? std::optional(part.translate(column, *value)) : std::nullopt);
            }
            ++index;
        }
        insert.next();
    }
}

}  // namespace memtide::store
