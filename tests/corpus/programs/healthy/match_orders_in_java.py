"""Healthy: a JVM keeps a fixed window of orders, and touches more of its bounded heap until collections settle."""

import os
from pathlib import Path

Path("Orders.java").write_text("""
import java.util.ArrayDeque;
import java.util.Arrays;

public class Orders {
    public static void main(String[] arguments) throws InterruptedException {
        var window = new ArrayDeque<long[]>();
        long end = System.nanoTime() + 10_000_000_000L;
        for (long id = 0; System.nanoTime() < end; id++) {
            long[] order = new long[2048];
            Arrays.fill(order, id);
            window.add(order);
            if (window.size() > 400) window.remove();
            if (id % 100 == 0) Thread.sleep(20);
        }
        System.out.println(window.size());
    }
}
""")
os.execvp("java", ["java", "-Xms192m", "-Xmx192m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "Orders.java"])
