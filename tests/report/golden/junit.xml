<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="evalverdict" tests="17" failures="15" errors="0" skipped="1">
  <testsuite name="triage" tests="15" failures="15" errors="0" skipped="0">
    <testcase classname="triage" name="verdict">
      <failure message="this change makes triage worse, 84% → 76%">this change makes triage worse, 84% → 76%
14 cases broke, 1 was fixed.
11 of the 14 that broke are tagged refunds.
The drop in triage is larger than noise explains.</failure>
    </testcase>
    <testcase classname="triage" name="case refund-0">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-1">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-2">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-3">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-4">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-5">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-6">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-7">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-8">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-9">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case refund-10">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case login-0">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case login-1">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
    <testcase classname="triage" name="case login-2">
      <failure message="This case broke.">This case broke.
Input: I was charged twice for my order and would like my money back.
Base: 5/5 passed
  Answer: billing
Head: 0/5 passed
  Answer: shipping
  Failed: equals: expected 'billing'</failure>
    </testcase>
  </testsuite>
  <testsuite name="summary" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="summary" name="verdict">
      <system-out>no difference seen in summary
This run rules out a drop of more than 3.1 points.</system-out>
    </testcase>
  </testsuite>
  <testsuite name="tone" tests="1" failures="0" errors="0" skipped="1">
    <testcase classname="tone" name="verdict">
      <skipped message="tone is unchanged">tone is unchanged</skipped>
    </testcase>
  </testsuite>
</testsuites>
