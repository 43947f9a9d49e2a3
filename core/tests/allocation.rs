//! Placing one key allocates nothing.

use kpart::{PartitionCount, Partitioner, Scheme};

#[test]
fn no_scheme_allocates_for_one_key() {
    let count = PartitionCount::new(12).unwrap();
    let long = "é".repeat(5000);
    let keys = [b"".as_slice(), b"42", b"\xff\xfe", long.as_bytes()];
    for &scheme in Scheme::ALL {
        let partitioner = Partitioner::new(scheme);
        let used = allocation_counter::measure(|| {
            for key in keys.map(Some).into_iter().chain([None]) {
                std::hint::black_box(partitioner.partition(key, count, &[3, 4]).unwrap());
            }
        });
        assert_eq!(used.count_total, 0, "{scheme}");
    }
    let control = allocation_counter::measure(|| drop(std::hint::black_box(vec![1])));
    assert_eq!(control.count_total, 1);
}
