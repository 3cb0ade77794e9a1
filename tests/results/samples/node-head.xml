<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="new" time="0.002110" disabled="0" errors="0" tests="1" failures="0" skipped="0">
		<testcase name="ticket 1" time="0.000843" classname="test" file="./labels.test.mjs"/>
	</testsuite>
	<testsuite name="billing" time="0.004350" disabled="0" errors="0" tests="2" failures="1" skipped="0">
		<testcase name="ticket 1" time="0.003941" classname="test" file="./labels.test.mjs" failure="'unauthorized' == 'billing'">
			<failure type="testCodeFailure" message="'unauthorized' == 'billing'">
Error [ERR_TEST_FAILURE]: 'unauthorized' == 'billing'
  {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 'unauthorized' == 'billing'
  {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 'unauthorized',
    expected: 'billing',
    operator: '==',
    diff: 'simple'
  }
}
			</failure>
		</testcase>
		<testcase name="ticket 2" time="0.000154" classname="test" file="./labels.test.mjs"/>
	</testsuite>
	<testsuite name="bugs" time="0.000633" disabled="0" errors="0" tests="2" failures="1" skipped="0">
		<testcase name="ticket 1" time="0.000307" classname="test" file="./labels.test.mjs"/>
		<testcase name="ticket 2" time="0.000140" classname="test" file="./labels.test.mjs" failure="{}.label is not a function">
			<failure type="testCodeFailure" message="{}.label is not a function">
Error [ERR_TEST_FAILURE]: {}.label is not a function
  {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: TypeError: {}.label is not a function
}
			</failure>
		</testcase>
	</testsuite>
	<testcase name="alone" time="0.000467" classname="test" file="./labels.test.mjs"/>
	<undefined name="root">
	<testcase name="./labels.test.mjs" time="0.000358" classname="test" file="./labels.test.mjs" failure="accuracy is too low">
		<failure type="hookFailed" message="accuracy is too low">
[Error [ERR_TEST_FAILURE]: accuracy is too low] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'hookFailed',
  cause: AssertionError [ERR_ASSERTION]: accuracy is too low
  {
    generatedMessage: false,
    code: 'ERR_ASSERTION',
    actual: false,
    expected: true,
    operator: '==',
    diff: 'simple'
  }
}
		</failure>
	</testcase>
	<!-- tests 7 -->
	<!-- suites 3 -->
	<!-- pass 4 -->
	<!-- fail 3 -->
	<!-- cancelled 0 -->
	<!-- skipped 0 -->
	<!-- todo 0 -->
	<!-- duration_ms 510.477618 -->
	</undefined>
</testsuites>
