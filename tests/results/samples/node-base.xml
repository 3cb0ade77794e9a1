<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="billing" time="0.007619" disabled="0" errors="0" tests="2" failures="0" skipped="0">
		<testcase name="ticket 1" time="0.005255" classname="test" file="./labels.test.mjs"/>
		<testcase name="ticket 2" time="0.000158" classname="test" file="./labels.test.mjs"/>
	</testsuite>
	<testsuite name="bugs" time="0.000409" disabled="0" errors="0" tests="2" failures="0" skipped="0">
		<testcase name="ticket 1" time="0.000141" classname="test" file="./labels.test.mjs"/>
		<testcase name="ticket 2" time="0.000104" classname="test" file="./labels.test.mjs"/>
	</testsuite>
	<testcase name="alone" time="0.000115" classname="test" file="./labels.test.mjs"/>
	<!-- tests 5 -->
	<!-- suites 2 -->
	<!-- pass 5 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 495.599943 -->
</testsuites>
