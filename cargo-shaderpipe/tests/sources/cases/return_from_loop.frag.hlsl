Texture2D a : register(t0); SamplerState s : register(s1);
struct M { Texture2D t; SamplerState s; float w; };
M mk(float2 uv){ M m; m.t=a; m.s=s; m.w=1; for(int i=0;i<uv.y;i++){ if(uv.x>i) return m; m.w*=2; } return m; }
float4 tap(M m, float2 uv, int2 o){ return m.t.SampleLevel(m.s, uv, 0, o)*m.w; }
float4 main(float2 uv : UV) : SV_Target { M m=mk(uv); float4 r=0; [unroll] for(int y=-1;y<=1;y++) [unroll] for(int x=-1;x<=1;x++) r+=tap(m,uv,int2(x,y)); return r; }
