-- The effect among the top 20%, 40% and so on of the takers, ranked out of sample.
{{ liftmart.findings('targeting') }}
