<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="9" failures="6" errors="0" time="0.656343">
	<testsuite tests="0" failures="0" time="0.000000" name="">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
	</testsuite>
	<testsuite tests="9" failures="5" time="0.011000" name="example.com/evals/a">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/1" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLabels/tickets/billing/1&#xA;    a_test.go:6: wrong label&#xA;--- FAIL: TestLabels/tickets/billing/1 (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLabels/tickets/billing&#xA;--- FAIL: TestLabels/tickets/billing (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLabels/tickets&#xA;--- FAIL: TestLabels/tickets (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/evals/a" name="TestLabels" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestLabels&#xA;--- FAIL: TestLabels (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/evals/a" name="TestAccuracy" time="0.000000">
			<failure message="Failed" type="">=== RUN   TestAccuracy&#xA;    a_test.go:11: too few right&#xA;--- FAIL: TestAccuracy (0.00s)&#xA;=== RUN   TestAccuracy/one&#xA;--- PASS: TestAccuracy/one (0.00s)&#xA;</failure>
		</testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/0" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/2" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestLabels/tickets/billing/3" time="0.000000"></testcase>
		<testcase classname="example.com/evals/a" name="TestAccuracy/one" time="0.000000"></testcase>
	</testsuite>
	<testsuite tests="0" failures="0" time="0.000000" name="example.com/evals/b">
		<properties>
			<property name="go.version" value="go1.26.3 linux/amd64"></property>
		</properties>
		<testcase classname="" name="TestMain" time="0.000000">
			<failure message="Failed" type="">FAIL&#x9;example.com/evals/b [build failed]&#xA;</failure>
		</testcase>
	</testsuite>
</testsuites>
