#include "store/write/snapshot_writer.hpp"

#include <algorithm>
#include <cmath>

#include "store/tables.hpp"

namespace memtide::store {
namespace {

constexpr std::size_t top_site_count = 20;
/// A snapshot's rows in `snapshots` and `snapshot_sites`.
constexpr std::int64_t plain_rows_size = 32 + 26 * top_site_count;

}  // namespace

SnapshotWriter::SnapshotWriter(Database& database, const BlockTables& tables, const StackWriter& stacks,
                               SnapshotBudget budget)
    : database_(database),
      tables_(tables),
      stacks_(stacks),
      budget_(budget),
      live_(database, tables.live),
      allocated_(database, tables.allocated),
      live_thinning_(Thinning::Keep::Extremes,
                     {.size =
                          [this] {
                              const auto count = static_cast<std::int64_t>(live_thinning_.moment_count());
                              return live_.size() + Bytes{count * plain_rows_size};
                          },
                      .merge = [this](Time after, Time until) { give_up_between(after, until); }}),
      allocated_thinning_(Thinning::Keep::Last,
                          {.size = [this] { return allocated_.size(); },
                           .merge = [this](Time after, Time until) { allocated_.merge(after, until); }}) {}

void SnapshotWriter::add(const Snapshot& snapshot) {
    struct Entries {
        std::vector<TrackEntry> live, allocated;
    };
    std::map<ImageId, Entries> images;
    for (const StackChange& change : snapshot.changes) {
        Entries& entries = images[change.image];
        if (change.allocated != Amount{}) {
            entries.allocated.push_back({change.stack, {change.allocated.bytes, change.allocated.blocks}});
        }
        if (change.live == Amount{}) {
            continue;
        }
        entries.live.push_back({change.stack, change.live});
        const auto& facts = stacks_.facts_of(change.stack);
        const auto site = static_cast<std::size_t>(facts.site.value);
        live_by_site_.resize(std::max(live_by_site_.size(), site + 1));
        live_by_site_[site] += change.live;
        latest_.live.count += change.live.bytes;
        latest_.imported.count += facts.importing ? change.live.bytes : 0;
    }
    for (auto& [image, entries] : images) {
        normalise(entries.live);
        normalise(entries.allocated);
        live_.append(image, latest_.time, snapshot.time, entries.live);
        allocated_.append(image, latest_.time, snapshot.time, entries.allocated);
    }

    latest_.time = snapshot.time;
    latest_.reason = snapshot.reason;
    tables_.snapshots.put(database_, latest_);
    write_top_sites();
    live_thinning_.add(latest_);
    allocated_thinning_.add(latest_);
}

void SnapshotWriter::fit_budget() {
    const double scale = std::max(0.25, std::sqrt(to_seconds(latest_.time) / 86400));
    const auto scaled = [&](Bytes bytes) { return Bytes{std::llround(static_cast<double>(bytes.count) * scale)}; };
    live_thinning_.fit(scaled(budget_.live));
    allocated_thinning_.fit(scaled(budget_.allocated));
}

void SnapshotWriter::write_top_sites() {
    std::vector<std::size_t> sites;
    for (std::size_t site = 0; site < live_by_site_.size(); ++site) {
        if (live_by_site_[site].bytes > 0) {
            sites.push_back(site);
        }
    }
    const std::size_t count = std::min(sites.size(), top_site_count);
    std::ranges::partial_sort(sites, sites.begin() + static_cast<std::ptrdiff_t>(count), std::greater{},
                              [&](std::size_t site) { return live_by_site_[site].bytes; });
    for (const std::size_t site : std::span(sites).first(count)) {
        tables_.snapshot_sites.insert(database_, latest_.time, site, live_by_site_[site].bytes,
                                      live_by_site_[site].blocks);
    }
}

void SnapshotWriter::give_up_between(Time after, Time until) {
    live_.merge(after, until);
    for (const std::string& table : {tables_.snapshots.name(), tables_.snapshot_sites.name()}) {
        database_.run("DELETE FROM " + table + " WHERE time_us > ? AND time_us < ?", after, until);
    }
}

}  // namespace memtide::store
