"""Healthy: perl builds a large hash for each log and drops it; the memory is reused but never given back."""

import os
from pathlib import Path

Path("tally.pl").write_text("""
use strict;
use warnings;

my $end = time + 10;
for (my $log = 0; time < $end; $log++) {
    my %visits;
    for my $block (1 .. 20) {
        $visits{"visitor-$log-$block-$_"} = "GET /index.html " x 25 for 1 .. 6000;
        select undef, undef, undef, 0.08;
    }
    print scalar(keys %visits), "\\n";
}
""")
os.execvp("perl", ["perl", "tally.pl"])
