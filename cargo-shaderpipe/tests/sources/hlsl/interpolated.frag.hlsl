struct Input {
    float4 color : COLOR;
};

float4 main(Input input) : SV_Target {
    return EvaluateAttributeAtSample(input.color, 1) + EvaluateAttributeAtCentroid(input.color);
}
