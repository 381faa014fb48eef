def test_wait_times_out_while_another_writer_holds_an_overdue_timer(reliq_on_each, outsider):
    message_id = reliq_on_each.store.enqueue("q", "x", delay=0.001)
    with outsider.transaction():
        outsider.execute("SELECT 1 FROM reliq_messages FOR UPDATE")
        reliq_on_each("wait", message_id, "--timeout", "200ms", status=75)
