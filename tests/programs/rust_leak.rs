// Forgets 100 KB for each request, beside larger churn.

#[inline(never)]
fn handle(request: u8) -> usize {
    let scratch = vec![request; 2_000_000];
    let kept = vec![request; 100_000].leak(); // LEAK
    println!("{:p} {:p}", scratch.as_ptr(), kept.as_ptr());
    kept.len()
}

fn main() {
    for request in 0..600 {
        handle((request % 200 + 1) as u8);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
