#include <algorithm>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "model/quantities.hpp"
#include "record/running_processes.hpp"
#include "wording/lines.hpp"

namespace memtide::cli {

int ps(bool json) {
    std::vector<record::RunningProcess> processes = record::running_processes();
    std::ranges::stable_sort(processes, std::greater{}, &record::RunningProcess::rss);
    Json list = Json::array();
    wording::Lines lines;
    lines.add("{:>8} {:>8} {:>10}  {:<8} command", "pid", "parent", "RSS", "kind");
    for (const record::RunningProcess& process : processes) {
        list.push_back({{"pid", known(process.pid)},
                        {"parent", known(process.parent)},
                        {"start_ticks", process.start_ticks},
                        {"command", process.command},
                        {"rss_bytes", known(process.rss)},
                        {"kind", known(process.kind)},
                        {"readable", process.readable}});
        lines.add("{:>8} {:>8} {:>10}  {:<8} {}", process.pid.value, process.parent.value, format_bytes(process.rss),
                  process.kind, elide(process.command, 100));
    }
    print(json ? as_printed(list) : lines.text());
    return 0;
}

}  // namespace memtide::cli
