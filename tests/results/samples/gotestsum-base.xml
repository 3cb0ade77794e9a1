<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="10" failures="0" errors="0" time="31.566887">
	<testsuite tests="9" failures="0" time="0.035000" name="example.com/evals/a">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/0" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/1" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/2" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/3" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestAccuracy/one" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestAccuracy" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="1" failures="0" time="0.053000" name="example.com/evals/b">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/evals/b" name="TestB" time="0.000000"></testcase>
	</testsuite>
</testsuites>
