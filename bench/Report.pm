package Report;

# Turns results into a Markdown table and an SVG chart.  A result has a label,
# its contenders in order, and for each of them one value a round.

use strict;
use warnings FATAL => 'all';

use Exporter qw(import);
use List::Util qw(max min);

our @EXPORT_OK = qw(median);

sub median
{
	my @values = @_;

	@values = sort { $a <=> $b } @values;
	return ($values[ $#values / 2 ] + $values[ @values / 2 ]) / 2;
}

sub figure
{
	my ($value) = @_;

	return sprintf '%.*f', $value >= 100 ? 0 : $value >= 10 ? 1 : $value >= 1 ? 2 : 3, $value;
}

# Taken round by round, so that a machine's changing speed cancels out.
sub ratio
{
	my ($result, $contender) = @_;
	my ($values, $base) = @{ $result->{values} }{ $contender, $result->{contenders}[0] };

	return median(map { $values->[$_] / $base->[$_] } 0 .. $#$base);
}

sub table
{
	my @results = @_;
	my $text = "| work | contender | median | range | ratio |\n|---|---|--:|--:|--:|\n";

	for my $result (@results)
	{
		my $label = $result->{label};

		for my $contender (@{ $result->{contenders} })
		{
			my @values = @{ $result->{values}{$contender} };

			$text .= sprintf "| %s | %s | %s | %s–%s | %s |\n", $label, $contender,
			  map { figure($_) } median(@values), min(@values), max(@values),
			  ratio($result, $contender);
			$label = '';
		}
	}
	return $text;
}

sub escaped
{
	my ($text) = @_;

	return $text =~ s/([&<>])/'&#' . ord($1) . ';'/ger;
}

# One panel of bars for each result, with a whisker for the range.
sub chart
{
	my ($title, @results) = @_;
	my ($margin, $width, $y) = (170, 460, 26);
	my $body = qq{<text x="12" y="$y" font-size="15" font-weight="bold">${\ escaped($title)}</text>\n};

	for my $result (@results)
	{
		my %values = %{ $result->{values} };
		my $scale = $width / max(map { @$_ } values %values);

		$y += 32;
		$body .= qq{<text x="12" y="$y" font-weight="bold">${\ escaped($result->{label})}</text>\n};
		for my $contender (sort { median(@{ $values{$a} }) <=> median(@{ $values{$b} }) } keys %values)
		{
			my @values = @{ $values{$contender} };
			my ($low, $high) = map { $margin + $scale * $_ } min(@values), max(@values);

			$y += 21;
			$body .= sprintf <<'SVG', $margin - 8, $y, escaped($contender),
<text x="%d" y="%d" text-anchor="end">%s</text>
<rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/>
<path d="M%.1f %.1fH%.1f" stroke="#222"/>
<text x="%.1f" y="%d">%s</text>
SVG
			  $margin, $y - 12, $scale * median(@values),
			  $contender eq 'snowflake' ? '#1f78c8' : '#b4bcc4',
			  $low, $y - 4.5, $high, $high + 6, $y, figure(median(@values));
		}
	}

	$y += 16;
	return <<"SVG";
<svg xmlns="http://www.w3.org/2000/svg" width="690" height="$y" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
$body</svg>
SVG
}

1;
