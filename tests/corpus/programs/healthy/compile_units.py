"""Healthy: g++ compiles one unit after another, and each compiler climbs steadily until it exits."""

import os
from pathlib import Path

Path("unit.cpp").write_text("""
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::vector<std::string> frequent(const std::vector<std::string>& words) {
    std::map<std::string, int> counts;
    for (const auto& word : words) ++counts[word];
    std::vector<std::string> found;
    for (const auto& [word, count] : counts)
        if (count > LIMIT) found.push_back(word);
    std::sort(found.rbegin(), found.rend());
    return found;
}
""")
Path("build.sh").write_text("""
set -e
limit=0
while ((SECONDS < 11)); do
    g++ -std=c++17 -O1 -DLIMIT=$((++limit)) -c unit.cpp -o unit.o
    sleep 1.7
done
""")
os.execvp("bash", ["bash", "build.sh"])
