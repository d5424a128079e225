//! Sells the seats of a show. `book` has a race, which `cargo runq test` finds.

use tokio::sync::Mutex;

pub struct Show {
    seats: usize,
    guests: Mutex<Vec<&'static str>>,
}

impl Show {
    pub fn new(seats: usize) -> Self {
        let guests = Mutex::default();
        Self { seats, guests }
    }

    /// Gives `guest` a seat, if one is free.
    pub async fn book(&self, guest: &'static str) -> bool {
        let is_free = self.guests.lock().await.len() < self.seats;
        if is_free {
            self.guests.lock().await.push(guest);
        }
        is_free
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::Show;

    #[tokio::test(flavor = "multi_thread")]
    async fn the_last_seat_is_sold_once() {
        let show = Arc::new(Show::new(1));
        let [ann, bob] = ["Ann", "Bob"].map(|guest| {
            let show = show.clone();
            tokio::spawn(async move { show.book(guest).await })
        });
        let (ann, bob) = (ann.await.unwrap(), bob.await.unwrap());
        assert!(ann != bob, "the seat was sold twice");
    }
}
