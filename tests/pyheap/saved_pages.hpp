#pragma once

#include <boost/process.hpp>
#include <map>

#include "pyheap/process_memory.hpp"
#include "pyheap/python_process.hpp"
#include "pyheap/variable_walk.hpp"
#include "pyheap/variables.hpp"

namespace memtide::test {

/// The pages of a real CPython that has run some code and has since been killed.
class SavedPages final : public pyheap::Memory {
public:
    using Address = pyheap::Address;

    SavedPages(const std::string& python, const std::string& code) {
        boost::process::ipstream output;
        boost::process::child child(python, "-c", code + "\nimport time\nprint(flush=True)\ntime.sleep(600)",
                                    boost::process::std_out > output);
        std::getline(output, printed);
        const pyheap::ProcessMemory memory(Pid{child.id()});
        runtime = pyheap::find_runtime(memory.remote(), Pid{child.id()}).value();
        mappings_ = memory.mappings();
        for (const system::Mapping& mapping : mappings_) {
            for (const Address page : mapping.accessible && !mapping.executable ? memory.resident_pages(mapping.range)
                                                                                : std::vector<Address>{}) {
                memory.read(page, pages[page]);
            }
        }
    }

    std::vector<system::Mapping> mappings() const override { return mappings_; }

    bool read(Address start, pyheap::Page& page) const override {
        const auto found = pages.find(start);
        page = found != pages.end() ? found->second : pyheap::Page{};
        return found != pages.end();
    }

    std::vector<Address> resident_pages(system::AddressRange range) const override {
        std::vector<Address> found;
        for (auto page = pages.lower_bound(range.start / system::page_size * system::page_size);
             page != pages.end() && page->first < range.end; ++page) {
            found.push_back(page->first);
        }
        return found;
    }

    std::uint64_t resident_in(system::AddressRange range, pyheap::PageFilter filter) const override {
        if (filter == pyheap::PageFilter::OfFiles) {
            return 0;
        }
        std::uint64_t bytes = 0;
        for (const Address page : resident_pages(range)) {
            bytes += std::min(page + system::page_size, range.end) - std::max(page, range.start);
        }
        return bytes;
    }

    /// By expression. Empty if no interpreter is found.
    std::map<std::string, Variable> variables(const pyheap::WalkPlan& plan = {}) const {
        pyheap::OpenHeap heap(*this, runtime);
        const auto interpreter = pyheap::find_interpreter(heap.objects, runtime);
        if (!interpreter) {
            return {};
        }
        pyheap::RootCache cache{system::OriginClassifier("")};
        const pyheap::Roots roots(heap.objects, *interpreter, cache);
        const pyheap::RetainedTree tree = pyheap::walk_variables(heap.objects, roots, {}, plan);
        std::map<std::string, Variable> found;
        for (const auto& listed : pyheap::Variables(heap.objects, roots, tree).list({mib})) {
            found[listed.variable.expression] = listed.variable;
        }
        return found;
    }

    /// The first line that the code has printed.
    std::string printed;
    pyheap::Runtime runtime;
    std::map<Address, pyheap::Page> pages;

private:
    std::vector<system::Mapping> mappings_;
};

}  // namespace memtide::test
