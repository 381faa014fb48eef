-- Messages that were lately deleted without having succeeded, for whoever still waits for them.
CREATE TABLE reliq_losses (id BIGINT PRIMARY KEY, was_staged BIGINT NOT NULL, at BIGINT NOT NULL);
CREATE INDEX reliq_loss_timers ON reliq_losses (at);
