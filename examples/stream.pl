#!/usr/bin/env perl
# A stream handler in Perl. It answers each message with its body in upper case.
#   reliq queue set shout --handler 'stream:perl examples/stream.pl'
use v5.14;
use warnings;
use JSON::PP;

open my $answers, '>&=', 3 or die "can't open descriptor 3: $!";
$_->autoflush for $answers, *STDOUT{IO};

while (my $line = <STDIN>) {
    my $message = decode_json($line);
    say "message $message->{id}";    # stdout and stderr go to the history
    my %answer = length $message->{body}
        ? (outcome => 'ok', result => uc $message->{body})
        : (outcome => 'dead', fault => 'no-text', error => 'there is no text to shout');
    say $answers encode_json({receipt => $message->{receipt}, %answer});
}
