#include "store/merge/capture_merger.hpp"

#include <algorithm>

#include "store/read/element.hpp"
#include "store/tables.hpp"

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
        const Tables& all = tables();
        for (const Table* table : std::initializer_list<const Table*>{&all.segments,
                                                                      &all.segment_uses,
                                                                      &all.listings,
                                                                      &all.requests,
                                                                      &all.components,
                                                                      &all.holders,
                                                                      &all.holder_lengths,
                                                                      &all.holder_links,
                                                                      &all.censuses,
                                                                      &all.census_types,
                                                                      &all.full_collections,
                                                                      &all.host_blocks.lives,
                                                                      &all.gpu_blocks.lives,
                                                                      &all.gpu_errors,
                                                                      &all.gpu_error_maps,
                                                                      &all.gpu_maps,
                                                                      &all.shutdowns,
                                                                      &all.keeping_stacks,
                                                                      &all.variable_snapshots,
                                                                      &all.variables,
                                                                      &all.loops,
                                                                      &all.loop_counts,
                                                                      &all.phases}) {
            copy_table(part, *table);
        }
    }
    copy_snapshots(false);
    copy_snapshots(true);
    copy_series();
}

std::int64_t CaptureMerger::Part::translate(Reference reference, std::int64_t value) const {
    const auto narrow = static_cast<std::int32_t>(value);
    switch (reference) {
        case Reference::Moment:
            return value + start.count();
        case Reference::Image:
            return image(ImageId{narrow}).value;
        case Reference::Gpu:
            return gpus.contains(GpuId{narrow}) ? gpus.at(GpuId{narrow}).value : 0;
        case Reference::Stack:
            return element(database(), stacks, value).value;
        case Reference::Segment:
            return value + first_segment;
        case Reference::Holder:
            return value + first_holder;
        case Reference::None:
            break;
    }
    return value;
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

void CaptureMerger::copy_table(const Part& part, const Table& table, std::string_view clause) {
    for (Query row = table.select(part.database(), clause); row.next();) {
        Query insert = database_.query(table.insertion());
        int index = 0;
        for (const Column& column : table.columns()) {
            if (row.is_text(index)) {
                insert.bind(row.text(index));
            } else {
                const auto value = row.maybe<std::int64_t>(index);
                insert.bind(value ? std::optional(part.translate(column.reference, *value)) : std::nullopt);
            }
            ++index;
        }
        insert.next();
    }
}

}  // namespace memtide::store
