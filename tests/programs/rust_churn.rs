// Keeps nothing. Its loop is optimised so far that it holds the address of free in a register.

extern "C" {
    fn free(block: *mut u8);
    fn usleep(microseconds: u32) -> i32;
}

#[inline(never)]
fn make(size: usize) -> *mut u8 {
    vec![1u8; size].leak().as_mut_ptr() // MADE
}

fn main() {
    println!("ready");
    let mut held = [std::ptr::null_mut(); 16];
    let mut state = 1usize;
    loop {
        for slot in held.iter_mut() {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            unsafe { free(*slot) };
            *slot = make(20_000 + (state >> 44));
        }
        unsafe { usleep(2000) };
    }
}
