-- Messages that were lately deleted without having succeeded, for whoever still waits for them.
CREATE TABLE reliq_losses (id INTEGER PRIMARY KEY, was_staged INTEGER NOT NULL, at INTEGER NOT NULL);
CREATE INDEX reliq_loss_timers ON reliq_losses (at);
